"""Searching a video: often enough for the motion in it, and on both sides of every cut."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceaudit.data.video import Chunk, Timed, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.kinds import Detector
from faceaudit.regions.region import FACE, Region, faces_among

_INTERVAL = 0.115  # seconds between searches while little moves
_TURNS_INTERVAL = 3.0  # between searches each way up
_MOVED = 14  # grey levels by which a thumbnail has changed, on average, when it is searched sooner
_STILL = 6  # and in no cell, when it is searched later
_CUT, _CUT_LIKENESS = 18, 0.55


@dataclass(frozen=True, eq=False)
class Sightings:
    rows: dict[
        str, np.ndarray
    ]  # by kind, shape (regions, 6): seconds, the box and the score, in order of time
    cuts: np.ndarray  # (cuts, 2): the times of the frames before and after

    @classmethod
    def joined(cls, parts: Sequence[Sightings]) -> Sightings:
        rows = {kind: np.concatenate([part.rows[kind] for part in parts]) for kind in parts[0].rows}
        return cls(rows, np.concatenate([part.cuts for part in parts]))

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"cuts": self.cuts, **self.rows}
        with path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def load(cls, path: Path) -> Sightings:
        with np.load(path) as stored:
            return cls({kind: stored[kind] for kind in stored if kind != "cuts"}, stored["cuts"])


def search_video(
    video: Video, chunk: Chunk, detectors: Mapping[str, Detector], advance: Callable[[], None] = lambda: None
) -> Sightings:
    cuts: list[tuple[float, float]] = []

    def planned() -> Iterator[tuple[Timed, set[int], dict[str, Sequence[Region]]]]:
        """A video that lies on its side with no tag shows it in the first frame that has a sure face."""
        turns = {0}
        for timed, each_way in _due(video.frames(chunk), cuts.append, advance):
            found = {FACE: detectors[FACE].find(video.rgb(timed[1]))} if each_way else {}
            if (faces := faces_among(found.get(FACE, ()))) and (faces[0].score or 0) >= UNMISTAKABLE:
                turns = {0, faces[0].turns}
            yield timed, turns, found

    def search(plan: tuple[Timed, set[int], dict[str, Sequence[Region]]]) -> list[tuple[str, list[float]]]:
        (seconds, frame), turns, found = plan
        if due := detectors.keys() - found.keys():
            pixels = video.rgb(frame)
            found |= {kind: detectors[kind].find(pixels, turns) for kind in due}
        return [(kind, [seconds, *one.box, one.score or 0]) for kind in found for one in found[kind]]

    seen = [row for rows in prefetch(search, planned(), 2 * cores()) for row in rows]
    rows = {kind: np.reshape([row for own, row in seen if own == kind], (-1, 6)) for kind in detectors}
    return Sightings(rows, np.reshape(cuts, (-1, 2)))


def _due(
    frames: Iterable[Timed], on_cut: Callable[[tuple[float, float]], None], advance: Callable[[], None]
) -> Iterator[tuple[Timed, bool]]:
    """The frames to search, and whether each way up. The last frame of each shot is among them."""
    searched = previous = skipped = None
    searched_at = turned_at = -math.inf
    change = 0.0
    for timed in frames:
        seconds, small = timed[0], _thumbnail(timed[1])
        cut = False
        if previous is not None:
            before = change
            change = float(cv2.absdiff(small, previous[1]).mean())
            cut = change > max(_CUT, 3 * before) and _likeness(small, previous[1]) < _CUT_LIKENESS
            if cut:
                on_cut((previous[0], seconds))
        if cut and skipped:
            yield skipped, False
        skipped = timed
        if cut or searched is None or seconds - searched_at >= _interval(cv2.absdiff(small, searched)):
            each_way = seconds - turned_at >= (_TURNS_INTERVAL / 3 if cut else _TURNS_INTERVAL)
            if each_way:
                turned_at = seconds
            searched_at, searched, skipped = seconds, small, None
            yield timed, each_way
        previous = seconds, small
        advance()
    if skipped:
        yield skipped, False


def _interval(change: np.ndarray) -> float:
    """From how the thumbnail has changed since the last search."""
    return 0 if change.mean() > _MOVED else _INTERVAL if change.max() > _STILL else 3 * _INTERVAL


def _thumbnail(frame: Any) -> np.ndarray:
    if frame.format.components[0].bits != 8 or not frame.format.is_planar:
        return frame.reformat(48, 48, "gray", interpolation="AREA").to_ndarray().copy()
    luma, step = frame.planes[0], max(1, frame.height // 144)
    grey = np.frombuffer(luma, np.uint8).reshape(luma.height, -1)[::step, : luma.width : step]
    return cv2.resize(grey, (48, 48), interpolation=cv2.INTER_AREA)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """At the best of small shifts, so that a fast pan is no cut."""
    return float(cv2.matchTemplate(first, second[8:-8, 8:-8], cv2.TM_CCOEFF_NORMED).max())
