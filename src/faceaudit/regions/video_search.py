"""Searching every frame of a video: some whole, and those between wherever they show something new."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.video import Chunk, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.regions.changes import changed_cells, found_at, sketch_of
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.geometry import moved
from faceaudit.regions.kinds import REGION_KINDS, Detector, RegionKind
from faceaudit.regions.pyramid import searched_copy
from faceaudit.regions.region import FACE, Face, Region, faces_among
from faceaudit.regions.sampling import INTERVAL, Sample, samples
from faceaudit.regions.square_pixels import shown, stretch

_TURNS_INTERVAL = 3.0  # seconds between searches each way up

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


@dataclass(frozen=True, eq=False)
class _Searched:
    """The last frame that was searched whole for one kind, in square pixels."""

    found: Sequence[Region]
    turns: Collection[int]
    sketch: np.ndarray


type _Plan = tuple[
    Sample, set[int], list[str], Found
]  # the turns, the kinds to search whole for, and any found yet


def search_video(
    video: Video, chunk: Chunk, detectors: Mapping[str, Detector], advance: Callable[[], None] = lambda: None
) -> Sightings:
    def planned() -> Iterator[_Plan]:
        """A video that lies on its side with no tag shows it in the first frame that has a sure face."""
        turns, searched_at = {0}, dict.fromkeys(detectors, -math.inf)
        for sample in samples(video, video.frames(chunk), _TURNS_INTERVAL):
            each_way = sample.thorough and FACE in detectors
            found = {FACE: detectors[FACE].find(shown(video, sample.frame))} if each_way else {}
            if (faces := faces_among(found.get(FACE, ()))) and (faces[0].score or 0) >= UNMISTAKABLE:
                turns = {0, faces[0].turns}
            due = [
                kind
                for kind, last in searched_at.items()
                if _is_due(sample, last, REGION_KINDS[kind].interval)
            ]
            searched_at |= dict.fromkeys(due, sample.seconds)
            yield sample, turns, due, found

    def whole(plan: _Plan) -> tuple[Sample, list[str], dict[str, _Searched]]:
        sample, turns, due, found = plan
        if not due:
            return sample, due, {}
        pixels = shown(video, sample.frame)
        found |= {kind: detectors[kind].find(pixels, turns) for kind in due if kind not in found}
        sketch = sketch_of(searched_copy(pixels))
        return sample, due, {kind: _Searched(found[kind], turns, sketch) for kind in due}

    def between(step: tuple[Sample, list[str], dict[str, _Searched]]) -> tuple[Sample, list[str], Found]:
        sample, due, last = step
        found = {kind: last[kind].found for kind in due}
        if others := [kind for kind in detectors if kind not in due]:
            pixels = shown(video, sample.frame)
            found |= {kind: _news(pixels, last[kind], detectors[kind], REGION_KINDS[kind]) for kind in others}
        return sample, due, found

    with_last = accumulate(prefetch(whole, planned(), 4 * cores()), lambda a, b: (b[0], b[1], a[2] | b[2]))
    rows: dict[str, list[list[float]]] = {kind: [] for kind in detectors}
    glimpses: dict[str, list[list[float]]] = {kind: [] for kind in detectors}
    cuts, held, (across, down) = [], [], stretch(video)
    for sample, due, found in prefetch(between, with_last, 2 * cores()):
        for kind, regions in found.items():
            (rows if kind in due else glimpses)[kind] += [
                [seconds, *moved(one.box, 1 / across, 1 / down, 0, 0), one.score or 0]
                for one in regions
                for seconds in _times(sample, one)
            ]
        if sample.cut_from is not None:
            cuts.append((sample.cut_from, sample.seconds))
        if sample.until - sample.seconds >= 3 * INTERVAL:
            held.append(sample.seconds)
        advance()
    return Sightings(_in_order(rows), np.reshape(cuts, (-1, 2)), _in_order(glimpses), np.array(held))


def _is_due(sample: Sample, searched_at: float, interval: float) -> bool:
    waited = max(sample.seconds - searched_at, sample.until - sample.seconds)
    return sample.whole and (waited >= interval or sample.cut_from is not None)


def _news(pixels: np.ndarray, last: _Searched, detector: Detector, kind: RegionKind) -> list[Region]:
    """What is found in a frame, where the last one that was searched whole does not explain it."""
    copy = searched_copy(pixels)
    likely = kind.likely_in(copy) if kind.likely_in else np.True_
    if not likely.any():
        return []
    scale = pixels.shape[1] / copy.shape[1]
    known = [one.moved(1 / scale, 1 / scale).box for one in last.found if not one.doubtful]
    cells = changed_cells(sketch_of(copy), last.sketch, known) & likely
    found = found_at(
        cells, copy, partial(detector.find, turns=last.turns), outlined=kind.likely_in is not None
    )
    return [one.moved(scale, scale) for one in found]


def _times(sample: Sample, region: Region) -> set[float]:
    """A face on its side is first sought once its picture has stayed a while, but it was there from the start."""
    late = sample.thorough and isinstance(region, Face) and region.turns and not region.doubtful
    return {sample.seconds, sample.still_since if late else sample.seconds}


def _in_order(rows: dict[str, list[list[float]]]) -> Rows:
    return {kind: np.reshape(sorted(own, key=lambda row: row[0]), (-1, 6)) for kind, own in rows.items()}
