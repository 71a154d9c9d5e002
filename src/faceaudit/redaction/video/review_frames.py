"""Which frames of a video the review page shows."""

from bisect import bisect_left, insort
from collections.abc import Sequence

import numpy as np

from faceaudit.data.video import Video
from faceaudit.regions.track import TOLERANCE, Track

_EVERY, _NEAR = 2.0, 0.4  # seconds


def review_times(video: Video, tracks: Sequence[Track]) -> list[float]:
    """Each track's best frame, its ends and its gaps, and some between. Moments that lie close share a frame."""
    chosen: list[float] = []

    def add(seconds: float, track: Track | None) -> None:
        place = bisect_left(chosen, seconds)
        if not any(
            abs(near - seconds) <= _NEAR and (not track or track.shows(near))
            for near in chosen[max(0, place - 1) : place + 1]
        ):
            frame = video.times[min(bisect_left(video.times, seconds - TOLERANCE), len(video.times) - 1)]
            insort(chosen, round(float(frame), 3))

    for track in tracks:
        add(track.best.seconds or 0.0, track)
    for track in tracks:
        for key in (key for key in track.keys if key.score is None or key in (track.keys[0], track.keys[-1])):
            add(key.seconds or 0.0, track)
    for seconds in np.arange(0, video.times[-1] + TOLERANCE, _EVERY):
        add(float(seconds), None)
    return sorted(set(chosen))
