"""Cutting each track out of a video, as the few frames that attackers get."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.video import Video, read_video
from faceaudit.errors import InputError
from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.turns import TurningDetector
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import area
from faceaudit.regions.merging import merged
from faceaudit.regions.region import FACE, Face
from faceaudit.regions.sampling import shown_until
from faceaudit.regions.square_pixels import shown, stretch
from faceaudit.regions.track import TOLERANCE, Track
from faceaudit.regions.tracker import find_tracks
from faceaudit.regions.video_search import Sightings, search_video

_CONTEXT, _FACE_WIDTH = 2.4, 112
_MERGED_SECONDS, _MOST_MERGED = 1.2, 32  # from the best frame
_SPREAD = 4  # frames over the whole track
_LOW_SCORE = 0.3


class TrackCutter:
    """It is shown every frame in turn, and keeps a track's crops only until they are merged."""

    def __init__(self, video: Video, track: Track, person: str | None) -> None:
        self._video, self._track, self._person = video, track.moved(*stretch(video)), person
        seen = [key.seconds or 0.0 for key in track.keys if key.score] or track.times.tolist()
        times = video.times[(video.times >= seen[0] - TOLERANCE) & (video.times <= seen[-1] + TOLERANCE)]
        times = times if len(times) else video.times[-1:]
        self._best = float(times[np.abs(times - (track.best.seconds or 0)).argmin()])
        evenly = np.linspace(times[0], shown_until(video, times[-1]), _SPREAD)
        self._spread = np.unique(times[np.searchsorted(times, evenly, "right") - 1]).tolist()
        near = times[np.argsort(np.abs(times - self._best), kind="stable")[:_MOST_MERGED]]
        self._merging = [float(x) for x in near if abs(x - self._best) <= _MERGED_SECONDS]
        self.wanted = sorted({*self._spread, *self._merging})
        self._frames: dict[float, Frame] = {}

    def see(self, seconds: float, released: np.ndarray, original: np.ndarray | None) -> None:
        """`seconds` is one of `wanted`, and the pixels are square."""
        self._frames[seconds] = self._cut(seconds, released, original)
        if self._merging and self._frames.keys() >= set(self._merging):
            lead = self._frames[self._best]
            crops = [self._frames[x].pixels() for x in self._merging if self._frames[x].size == lead.size]
            self._merged = replace(lead, kept=merged(crops, lead.faces[0].box))
            self._frames = {
                x: frame for x, frame in self._frames.items() if x == self._best or x in self._spread
            }
            self._merging = []

    def frame(self) -> Frame | None:
        """The best frame, with the others. None if the video ended first."""
        if self._merging:
            return None
        others = [frame for seconds, frame in self._frames.items() if seconds != self._best]
        return replace(self._frames[self._best], others=[*others, self._merged])

    def _cut(self, seconds: float, released: np.ndarray, original: np.ndarray | None) -> Frame:
        """Around the face, at the best frame's scale where they are to be merged."""
        box = self._track.box(seconds)
        best = self._track.box(self._best)
        sized = best if abs(seconds - self._best) <= _MERGED_SECONDS else box
        side = round(_CONTEXT * max(sized[2] - sized[0], sized[3] - sized[1]))
        left = round((box[0] + box[2] - side) / 2)
        top = round((box[1] + box[3] - side) / 2)
        small = round(side * min(1.0, _FACE_WIDTH / (sized[2] - sized[0])))
        around = (left, top, left + side, top + side)
        scale = small / side
        face = Face(box, self._person, box, score=self._track.best.score).moved(
            scale, scale, -left * scale, -top * scale
        )
        clear = None if original is None else cropped(original, around, small)
        return Frame(
            self._video.path,
            [face],
            (small, small),
            scale,
            cropped(released, around, small),
            original=clear,
            seconds=seconds,
        )


def sure_tracks(video: Video, detector: FaceDetector, least: float = 0.0) -> list[Track]:
    """Those that were seen at that score, the longest and largest first."""
    low = {FACE: TurningDetector(detector.path, _LOW_SCORE)}
    seen = Sightings.joined([search_video(video, chunk, low) for chunk in video.chunks])
    tracks = [
        t for t in find_tracks(seen, float(video.times[-1]), _LOW_SCORE) if (t.best.score or 0) >= least
    ]
    return sorted(
        tracks,
        key=lambda track: (track.times[0] - shown_until(video, track.times[-1])) * area(track.best.box),
    )


def gallery_frames(path: Path, person: str, detector: FaceDetector | None) -> list[Frame]:
    """A few frames of the video's main face, as photos of that person."""
    if detector is None:
        raise InputError(f"Finding the face in {path} needs a detector. Give --detector FILE.")
    video = read_video(path)
    if not (tracks := sure_tracks(video, detector, 0.7)):
        return []
    cutter = TrackCutter(video, tracks[0], person)
    for seconds, frame in video.frames_at(cutter.wanted):
        cutter.see(seconds, shown(video, frame), None)
    lead = cutter.frame()
    return [replace(lead, others=()), *lead.others[:-1]] if lead else []
