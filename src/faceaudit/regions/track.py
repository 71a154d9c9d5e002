"""One region through the frames of a video."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from faceaudit.regions.geometry import Box
from faceaudit.regions.region import Region

TOLERANCE = 0.001  # seconds; tables give times to that
EXTENSION = 0.35  # seconds by which a track reaches past where its region was seen


@dataclass(frozen=True, eq=False)
class Track:
    """Its box moves evenly from each of its keyframes, which are in order of time, to the next."""

    keys: Sequence[Region]

    @cached_property
    def times(self) -> np.ndarray:
        return np.array([key.seconds for key in self.keys], float)

    @property
    def kind(self) -> str:
        return self.keys[0].kind

    @property
    def kept(self) -> bool:
        return all(key.kept for key in self.keys)

    @property
    def best(self) -> Region:
        return max(self.keys, key=lambda key: key.score or 0)

    def moved(self, across: float, down: float) -> Track:
        return Track([key.moved(across, down) for key in self.keys])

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


class Timeline:
    """Many tracks, to be asked about frame by frame."""

    def __init__(self, tracks: Sequence[Track]) -> None:
        self._tracks = tracks
        self._starts, self._ends = np.reshape([track.times[[0, -1]] for track in tracks], (-1, 2)).T

    def at(self, seconds: float) -> list[Track]:
        showing = (self._starts - TOLERANCE <= seconds) & (seconds <= self._ends + TOLERANCE)
        return [self._tracks[index] for index in np.flatnonzero(showing).tolist()]


def by_track(regions: Iterable[Region]) -> list[list[Region]]:
    """The keyframes of each track. A picture's region is by itself."""
    grouped: dict[object, list[Region]] = {}
    for region in regions:
        grouped.setdefault(region if region.track is None else (region.kind, region.track), []).append(region)
    return list(grouped.values())


def as_tracks(regions: Iterable[Region], end: float) -> list[Track]:
    """From a table's rows. One with no time stands for the whole video, and a lone keyframe for a moment around it."""
    tracks = []
    for number, keys in enumerate(by_track(regions)):
        if len(keys) == 1:
            at = keys[0].seconds
            span = (0.0, end) if at is None else (max(0.0, at - EXTENSION), at + EXTENSION)
            keys = [replace(keys[0], seconds=seconds) for seconds in span]
        tracks.append(
            Track(sorted((replace(key, track=number) for key in keys), key=lambda key: key.seconds or 0))
        )
    return tracks
