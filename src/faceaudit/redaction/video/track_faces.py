"""One invented face for the whole of a track, following its head smoothly."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from faceaudit.data.video import Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.redaction.methods.portraits import Place
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.regions.faces.pose import Pose
from faceaudit.regions.track import Timeline, Track

_EVERY, _SMOOTHING = (
    0.1,
    0.12,
)  # seconds between the poses that are measured, and the deviation that they are smoothed by
_REACH = 4 * _SMOOTHING


class TrackFaces:
    """For the frames from `first` to `last`. Poses are measured at fixed times, so neighbouring chunks agree."""

    def __init__(
        self, video: Video, tracks: Sequence[Track], redactor: Redactor, first: float, last: float
    ) -> None:
        self._mask = redactor.mask
        numbers = [len(video.times) + (one.best.track or 0) for one in tracks]  # so that videos differ too
        self._portraits = dict(zip(tracks, redactor.invented(numbers), strict=True))
        timeline, detector = Timeline(tracks), redactor.detector
        steps = range(
            math.ceil(max(first - _REACH, 0) / _EVERY), int(min(last + _REACH, video.times[-1]) / _EVERY) + 1
        )

        def poses(moment: tuple[float, np.ndarray]) -> list[tuple[Track, tuple[complex, ...]]]:
            seconds, pixels = moment
            boxes = {track: track.box(seconds) for track in timeline.at(seconds)}
            return [
                (track, (seconds, *(Pose.seen(pixels, box, detector) or Pose.facing(box))))
                for track, box in boxes.items()
            ]

        frames = video.frames_at(step * _EVERY for step in steps if timeline.at(step * _EVERY))
        measured = defaultdict(list)
        for found in prefetch(poses, ((seconds, video.rgb(frame)) for seconds, frame in frames), cores()):
            for track, row in found:
                measured[track].append(row)
        self._measured = {track: np.array(rows) for track, rows in measured.items()}

    def __contains__(self, track: Track) -> bool:
        return track in self._portraits

    def patch(self, track: Track, seconds: float, pixels: np.ndarray, holes: np.ndarray) -> np.ndarray:
        """RGB for the track's window of this frame."""
        box = track.box(seconds)
        pose = Pose.facing(box)
        if (rows := self._measured.get(track)) is not None:
            gaps = ((rows[:, 0].real - seconds) / _SMOOTHING) ** 2
            pose = Pose.mean(rows[:, 1:], np.exp((gaps.min() - gaps) / 2))
        return Place.of(pixels, holes, self._mask.pixels(box, pixels.shape)[0], pose).filled(
            self._portraits[track]
        )
