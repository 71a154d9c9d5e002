"""Finding lines of text of any size, by differentiable binarisation (Liao et al. 2020)."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from faceaudit.regions.geometry import Box, area, shared_area
from faceaudit.regions.pyramid import SHRINK, shrunk, tiles
from faceaudit.regions.region import TEXT, Region
from faceaudit.regions.text.networks import run
from faceaudit.regions.text.reading import letters_read

_SMALL_PICTURE = 320  # pixels, up to which one is searched at its full size
_LEVELS = (0.5, 0.05)  # the higher parts a line from the haze around it, and the lower finds a faint one
_CERTAIN = 0.85
_UNSHRINK = (
    1.6  # the network marks a line's core, which lacks a rim of this many times its area by its perimeter
)
# Heights of a line with its rim, in pixels of the copy that it is found in.
_LOWEST, _HIGHEST_UNREAD, _LOWEST_IN_A_LATER_COPY = 5, 48, 12
_LARGE, _SURELY_READ = 0.15, 0.9  # a share of the picture, and the confidence that a higher line needs
_LONG = 1.3  # times its height, from which a line may be more than one letter
_AROUND = 0.3  # of a line's height, which takes in the rest of a plate or a badge


class _Line(NamedTuple):
    corners: np.ndarray  # (4, 2), clockwise
    probability: float
    certain: bool

    @property
    def height(self) -> float:
        return float(np.linalg.norm(self.corners[:2] - self.corners[1:3], axis=1).min())

    def box(self, share: float) -> Box:
        """Grown by this share of its height."""
        rim = share * self.height
        (x1, y1), (x2, y2) = (
            (self.corners.min(axis=0) - rim).tolist(),
            (self.corners.max(axis=0) + rim).tolist(),
        )
        return x1, y1, x2, y2


@dataclass(frozen=True)
class TextDetector:
    """A line counts if the network is certain of it, or if enough of it can be read. Any thread may use it.

    At three quarters of their size, letters are still found from a height of six pixels.
    """

    scale: float = 0.75
    letters: int = 2
    confidence: float = 0.5  # of each of those letters
    reads_all: bool = False

    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> list[Region]:
        found: list[Region] = []
        for line in sorted(self._lines(pixels), key=lambda line: (not line.certain, line.height)):
            if not _is_known(line, found) and self._is_text(pixels, line):
                score = max(line.probability, self.confidence)
                found.append(Region(line.box(_AROUND), kind=TEXT, score=score))
        return found

    def _is_text(self, pixels: np.ndarray, line: _Line) -> bool:
        if line.certain and not self.reads_all:
            return True
        # Wheels, pets and whole pictures pass for large letters, and the reader guesses at them.
        confidence = _SURELY_READ if line.height > _LARGE * min(pixels.shape[:2]) else self.confidence
        ways = (False, True) if line.probability >= _CERTAIN else (False,)
        return any(
            letters_read(pixels, line.corners, confidence, flipped) >= self.letters for flipped in ways
        )

    def _lines(self, pixels: np.ndarray) -> Iterator[_Line]:
        scale = max(self.scale, min(1, _SMALL_PICTURE / max(pixels.shape[:2])))
        copy = shrunk(pixels, 1 / scale)
        yield from _lines_in(copy, pixels.shape, _LOWEST, _HIGHEST_UNREAD)
        while min(copy.shape[:2]) >= SHRINK * _HIGHEST_UNREAD:
            copy = shrunk(copy, SHRINK)
            yield from _lines_in(copy, pixels.shape, _LOWEST_IN_A_LATER_COPY, 0)


# The audit searches at the full size, and holds against a release only what can really be read.
LEGIBLE = TextDetector(scale=1, letters=3, confidence=_SURELY_READ, reads_all=True)


def _lines_in(copy: np.ndarray, shape: tuple[int, ...], lowest: int, highest_unread: int) -> Iterator[_Line]:
    """In pixels of the picture, which has this shape."""
    probabilities = _probabilities(copy)
    for marked in (probabilities > level for level in _LEVELS):
        for outline in cv2.findContours(marked.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
            0
        ]:
            middle, sides, angle = cv2.minAreaRect(outline)
            core = np.add(sides, 1)
            size = core + _UNSHRINK * core.prod() / core.sum()
            left, top, across, down = cv2.boundingRect(outline)
            place = np.s_[top : top + down, left : left + across]
            probability = float(probabilities[place][marked[place]].mean())
            long = size.max() >= _LONG * size.min()
            if size.min() >= lowest and (long or probability >= _CERTAIN):
                corners = cv2.boxPoints((middle, size.tolist(), angle)) + 0.5
                certain = bool(long and probability >= _CERTAIN and size.min() <= highest_unread)
                yield _Line(corners * np.divide(shape[1::-1], copy.shape[1::-1]), probability, certain)


def _probabilities(pixels: np.ndarray) -> np.ndarray:
    whole = np.zeros(pixels.shape[:2], np.float32)
    for left, top, tile in tiles(pixels):
        height, width = tile.shape[:2]
        padded = cv2.copyMakeBorder(
            tile, 0, -height % 32, 0, -width % 32, cv2.BORDER_CONSTANT, value=(128,) * 3
        )
        part = whole[top : top + height, left : left + width]
        np.maximum(part, run("det", padded)[0, :height, :width], out=part)
    return whole


def _is_known(line: _Line, found: Sequence[Region]) -> bool:
    """Whether it was found already, or is only the haze around far smaller lines that were."""
    core = line.box(-0.2)
    shared = [(shared_area(core, one.box), one.box) for one in found]
    return any(
        part > 0.9 * area(core) or (line.height > 2 * (box[3] - box[1]) and part > 0.8 * area(box))
        for part, box in shared
    )
