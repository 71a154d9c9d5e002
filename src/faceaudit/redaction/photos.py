"""Pictures together with where their faces are, and who they show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.redaction.regions import Box


@dataclass(frozen=True, eq=False)
class Spot:
    """One face. A stranger has no `person`: they are redacted, but nobody tries to name them."""

    box: Box
    person: str | None = None
    detected: Box | None = None  # where a detector saw this face, which a central box may miss
    score: float | None = None

    @property
    def doubtful(self) -> bool:
        """Whether a detector found it, but it may well be no face."""
        return self.score is not None and self.score < 0.5


@dataclass(frozen=True, eq=False)
class Photo:
    """Boxes are in pixels of the working copy, which is `scale` times the size of the file."""

    path: Path
    spots: Sequence[Spot]
    size: tuple[int, int]  # width and height of the working copy
    scale: float = 1.0
    kept: np.ndarray | None = field(default=None, repr=False)
    thumbnail: np.ndarray | None = field(default=None, repr=False)  # spares a reading when copies are sought

    @property
    def named(self) -> list[Spot]:
        return [spot for spot in self.spots if spot.person is not None]

    def pixels(self) -> np.ndarray:
        """The working copy, which callers must not change."""
        if self.kept is not None:
            return self.kept
        return resized(read_picture(self.path, at_least=max(self.size)), self.size)


def thumbnail_of(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(resized(pixels, (32, 32)), cv2.COLOR_RGB2GRAY)


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Pixels at `size` (width, height), antialiased."""
    if pixels.shape[1::-1] == size:
        return pixels
    # Halving is ten times as fast as any other averaging.
    while min(pixels.shape[:2]) > 512 and pixels.shape[1] >= 4 * size[0] and pixels.shape[0] >= 4 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def cropped(pixels: np.ndarray, box: Box, side: int) -> np.ndarray:
    """A box as a square picture. Past the picture's edge, the edge repeats."""
    left, top = round(box[0]), round(box[1])
    (rows, above, below), (columns, before, after) = (
        _span(start, max(round(end), start + 1), length)
        for start, end, length in ((top, box[3], pixels.shape[0]), (left, box[2], pixels.shape[1]))
    )
    padded = cv2.copyMakeBorder(pixels[rows, columns], above, below, before, after, cv2.BORDER_REPLICATE)
    return resized(padded, (side, side))


def _span(start: int, stop: int, length: int) -> tuple[slice, int, int]:
    """The part of a stretch that lies in the picture, never empty, and how much lies before and after it."""
    first, last = min(max(start, 0), length - 1), min(max(stop, 1), length)
    before = min(max(first - start, 0), stop - start - 1)
    return slice(first, last), before, stop - start - (last - first) - before
