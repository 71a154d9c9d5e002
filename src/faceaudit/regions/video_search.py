"""Searching a video for faces: often enough for the motion in it, and on both sides of every cut."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from faceaudit.data.video import Chunk, Timed, Video
from faceaudit.execution.threads import cores, prefetch
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.turns import detect_any_way_up, detect_turned
from faceaudit.regions.frames import Face
from faceaudit.regions.pyramid import Pyramid

_INTERVAL = 0.115  # seconds between searches while little moves
_TURNS_INTERVAL = 3.0  # between searches each way up
_MOVED = 14  # grey levels by which a thumbnail has changed, on average, when it is searched sooner
_STILL = 6  # and in no cell, when it is searched later
_CUT, _CUT_LIKENESS = 18, 0.55
_SURE = 0.8


@dataclass(frozen=True, eq=False)
class Sightings:
    rows: np.ndarray  # (faces, 6): seconds, the box and the score, in order of time
    cuts: np.ndarray  # (cuts, 2): the times of the frames before and after

    @classmethod
    def joined(cls, parts: Sequence[Sightings]) -> Sightings:
        return cls(
            np.concatenate([part.rows for part in parts]), np.concatenate([part.cuts for part in parts])
        )


def search_video(
    video: Video, chunk: Chunk, detector: FaceDetector, advance: Callable[[], None] = lambda: None
) -> Sightings:
    cuts: list[tuple[float, float]] = []

    def planned() -> Iterator[tuple[Timed, set[int], list[Face] | None]]:
        """A video that lies on its side with no tag shows it in the first frame that has a sure face."""
        turns = {0}
        for timed, each_way in _due(video.frames(chunk), cuts.append, advance):
            faces = detect_any_way_up(detector, video.rgb(timed[1])) if each_way else None
            if faces and (faces[0].score or 0) >= _SURE:
                turns = {0, faces[0].turns}
            yield timed, turns, faces

    def search(plan: tuple[Timed, set[int], list[Face] | None]) -> np.ndarray:
        (seconds, frame), turns, faces = plan
        if faces is None:
            pyramid = Pyramid.of(video.rgb(frame))
            faces = [face for turn in sorted(turns) for face in detect_turned(detector, pyramid, turn)]
        return np.reshape([(seconds, *face.box, face.score or 0) for face in faces], (-1, 6))

    rows = list(prefetch(search, planned(), 2 * cores()))
    return Sightings(np.concatenate([np.empty((0, 6)), *rows]), np.reshape(cuts, (-1, 2)))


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
