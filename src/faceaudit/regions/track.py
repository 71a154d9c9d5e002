"""One face through the frames of a video."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faceaudit.regions.frames import Face
from faceaudit.regions.geometry import Box

TOLERANCE = 0.001  # seconds; tables give times to that
EXTENSION = 0.35  # seconds by which a track reaches past where its face was seen


@dataclass(frozen=True, eq=False)
class Track:
    """Its box moves evenly from each of its keyframes, which are in order of time, to the next."""

    keys: Sequence[Face]

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([key.seconds for key in self.keys], float)

    @property
    def kept(self) -> bool:
        return all(key.kept for key in self.keys)

    @property
    def best(self) -> Face:
        return max(self.keys, key=lambda key: key.score or 0)

    def shows(self, seconds: float) -> bool:
        return bool(self.times[0] - TOLERANCE <= seconds <= self.times[-1] + TOLERANCE)

    def box(self, seconds: float) -> Box:
        after = min(bisect_left(self.times, seconds), len(self.keys) - 1)
        before = max(after - 1, 0)
        share = min(
            1.0, max(0.0, (seconds - self.times[before]) / max(self.times[after] - self.times[before], 1e-9))
        )
        x1, y1, x2, y2 = (
            a + share * (b - a) for a, b in zip(self.keys[before].box, self.keys[after].box, strict=True)
        )
        return x1, y1, x2, y2


def as_tracks(faces: Iterable[Face], end: float) -> list[Track]:
    """From a table's rows. One with no time stands for the whole video, and a lone keyframe for a moment around it."""
    grouped: dict[object, list[Face]] = {}
    for face in faces:
        grouped.setdefault(face if face.track is None else face.track, []).append(face)
    tracks = []
    for number, keys in enumerate(grouped.values()):
        if len(keys) == 1:
            at = keys[0].seconds
            span = (0.0, end) if at is None else (max(0.0, at - EXTENSION), at + EXTENSION)
            keys = [replace(keys[0], seconds=seconds) for seconds in span]
        tracks.append(
            Track(sorted((replace(key, track=number) for key in keys), key=lambda key: key.seconds or 0))
        )
    return tracks
