"""Searching every frame of a video: some whole, and those between wherever they show something new."""

import threading
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.video import Chunk, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.regions.changes import CELL, changed_cells, sketch_of
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.geometry import moved, overlap, window
from faceaudit.regions.kinds import Detector
from faceaudit.regions.pyramid import SHRINK, SMALLEST_COPY, first_shrink
from faceaudit.regions.region import FACE, Face, Region, faces_among
from faceaudit.regions.sampling import INTERVAL, Sample, samples
from faceaudit.regions.square_pixels import shown, stretch
from faceaudit.regions.windows import windows_around

_TURNS_INTERVAL = 3.0  # seconds between searches each way up
_MARGIN = 3  # cells around a change

type Rows = dict[str, np.ndarray]  # by kind, shape (regions, 6): seconds, box and score, in order of time
type Found = dict[str, Sequence[Region]]


@dataclass(frozen=True, eq=False)
class Sightings:
    """In stored, upright pixels."""

    rows: Rows  # from the frames that were searched whole
    cuts: np.ndarray  # (cuts, 2): the times of the frames before and after
    glimpses: Rows = field(default_factory=dict)  # from those between
    held: np.ndarray = field(default_factory=lambda: np.empty(0))  # times of frames that stand for several

    @classmethod
    def joined(cls, parts: Sequence[Sightings]) -> Sightings:
        stored = [part._arrays() for part in parts]
        return cls._of({name: np.concatenate([arrays[name] for arrays in stored]) for name in stored[0]})

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **self._arrays())

    @classmethod
    def load(cls, path: Path) -> Sightings:
        with np.load(path) as stored:
            return cls._of(stored)

    def _arrays(self) -> dict[str, Any]:
        return (
            {"cuts": self.cuts, "held": self.held}
            | {f"rows.{kind}": rows for kind, rows in self.rows.items()}
            | {f"glimpses.{kind}": rows for kind, rows in self.glimpses.items()}
        )

    @classmethod
    def _of(cls, arrays: Mapping[str, np.ndarray]) -> Sightings:
        rows, glimpses = (
            {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}
            for prefix in ("rows.", "glimpses.")
        )
        return cls(rows, arrays["cuts"], glimpses, arrays["held"])


def search_video(
    video: Video, chunk: Chunk, detectors: Mapping[str, Detector], advance: Callable[[], None] = lambda: None
) -> Sightings:
    cuts: list[tuple[float, float]] = []
    held: list[float] = []
    across, down = stretch(video)

    def planned() -> Iterator[tuple[Sample, _WholeSearch]]:
        """A video that lies on its side with no tag shows it in the first frame that has a sure face."""
        turns = {0}
        for sample in samples(video, video.frames(chunk), _TURNS_INTERVAL):
            if sample.cut_from is not None:
                cuts.append((sample.cut_from, sample.seconds))
            if sample.until - sample.seconds >= 3 * INTERVAL:
                held.append(sample.seconds)
            found = {FACE: detectors[FACE].find(shown(video, sample.frame))} if sample.thorough else {}
            if (faces := faces_among(found.get(FACE, ()))) and (faces[0].score or 0) >= UNMISTAKABLE:
                turns = {0, faces[0].turns}
            if sample.whole:
                last = _WholeSearch(video, sample, detectors, turns, found)
            yield sample, last
            advance()

    def search(plan: tuple[Sample, _WholeSearch]) -> list[tuple[bool, str, list[float]]]:
        sample, last = plan
        found = last.result()[0] if sample.whole else last.news_in(shown(video, sample.frame))
        return [
            (sample.whole, kind, [seconds, *moved(one.box, 1 / across, 1 / down, 0, 0), one.score or 0])
            for kind in found
            for one in found[kind]
            for seconds in _times(sample, one)
        ]

    seen = [row for rows in prefetch(search, planned(), 4 * cores()) for row in rows]
    seen.sort(key=lambda row: row[2][0])
    rows, glimpses = (
        {
            kind: np.reshape([row[2] for row in seen if row[:2] == (whole, kind)], (-1, 6))
            for kind in detectors
        }
        for whole in (True, False)
    )
    return Sightings(rows, np.reshape(cuts, (-1, 2)), glimpses, np.array(held))


def _times(sample: Sample, region: Region) -> set[float]:
    """A face on its side is first sought once its picture has stayed a while, but it was there from the start."""
    late = sample.thorough and isinstance(region, Face) and region.turns and not region.doubtful
    return {sample.seconds, sample.still_since if late else sample.seconds}


class _WholeSearch:
    """Of one frame. It is made once, by the first thread to need it, since the frames after it build on it."""

    def __init__(
        self,
        video: Video,
        sample: Sample,
        detectors: Mapping[str, Detector],
        turns: Collection[int],
        found: Found,
    ) -> None:
        self._video, self._sample, self._detectors, self._turns = video, sample, detectors, turns
        self._found = found
        self._sketch: np.ndarray | None = None
        self._lock = threading.Lock()

    def result(self) -> tuple[Found, np.ndarray]:
        with self._lock:
            if self._sketch is None:
                pixels = shown(self._video, self._sample.frame)
                for kind in self._detectors.keys() - self._found.keys():
                    self._found[kind] = self._detectors[kind].find(pixels, self._turns)
                self._sketch = sketch_of(_searched_copy(pixels))
            return self._found, self._sketch

    def news_in(self, frame: np.ndarray) -> Found:
        """What is surely found in a later frame, where this one does not explain it."""
        pixels = _searched_copy(frame)
        sketch, scale = sketch_of(pixels), frame.shape[1] / pixels.shape[1]
        found, earlier = self.result()
        known = [
            one.moved(1 / scale, 1 / scale).box for kind in found for one in found[kind] if not one.doubtful
        ]
        cells = changed_cells(sketch, earlier, known)
        return {
            kind: [one.moved(scale, scale) for one in _found_at(cells, pixels, detector, self._turns)]
            for kind, detector in self._detectors.items()
        }


def _searched_copy(pixels: np.ndarray) -> np.ndarray:
    """At the scale of a whole search."""
    return _shrunken(pixels, first_shrink(pixels))


def _shrunken(pixels: np.ndarray, factor: float) -> np.ndarray:
    return resized(pixels, (max(1, round(pixels.shape[1] / factor)), max(1, round(pixels.shape[0] / factor))))


def _found_at(
    cells: np.ndarray, pixels: np.ndarray, detector: Detector, turns: Collection[int]
) -> list[Region]:
    """In windows around the cells. What is too large for its window is found in a shrunken copy of the frame."""
    if not (windows := windows_around(cells, pixels.shape, _MARGIN)):
        return []
    if min(pixels.shape[:2]) <= SMALLEST_COPY or pixels[windows[0]].shape == pixels.shape:
        return list(detector.find(pixels, turns))
    found = [
        one.moved(1, 1, columns.start, rows.start)
        for rows, columns in windows
        for one in detector.find(pixels[rows, columns], turns)
    ]
    return found + [
        one
        for one in (seen.moved(SHRINK, SHRINK) for seen in detector.find(_shrunken(pixels, SHRINK), turns))
        if cells[window(one.moved(1 / CELL, 1 / CELL).box, cells.shape)].any()
        and not any(overlap(one.box, other.box) > 0.6 and not other.doubtful for other in found)
    ]
