"""Shrunken copies of a picture. The detector sees faces from 10 to about 300 pixels wide, and larger ones in these."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Self

import cv2
import numpy as np

from faceaudit.regions.crops import resized

SHRINK, SMALLEST_COPY = 3, 256
_FULL_SIZE_PIXELS = 3e6  # larger pictures are searched from as little as half their size
_TILE, _TILE_OVERLAP = 1024, 128  # what is wider than the overlap is whole in the next copy
_ANTICLOCKWISE = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)


@dataclass(frozen=True, eq=False)
class Pyramid:
    size: tuple[int, int]  # the picture's own width and height
    copies: list[np.ndarray]  # the largest first

    @classmethod
    def of(cls, pixels: np.ndarray) -> Self:
        copies = [searched_copy(pixels)]
        while min(copies[-1].shape[:2]) > SMALLEST_COPY:
            copies.append(shrunk(copies[-1], SHRINK))
        return cls((pixels.shape[1], pixels.shape[0]), copies)

    def turned(self, turns: int) -> Pyramid:
        """By so many quarter turns anticlockwise."""
        if not turns:
            return self
        size = (self.size[1], self.size[0]) if turns % 2 else self.size
        return Pyramid(size, [cv2.rotate(copy, _ANTICLOCKWISE[turns - 1]) for copy in self.copies])

    def halved(self) -> Pyramid:
        """Of the same picture, from half the size of its largest copy."""
        height, width = (-(-side // 2) for side in self.copies[0].shape[:2])
        return Pyramid(self.size, Pyramid.of(resized(self.copies[0], (width, height))).copies)


def first_shrink(pixels: np.ndarray) -> float:
    """By how much the largest copy is smaller than the picture."""
    return min(2, max(1, (pixels.shape[0] * pixels.shape[1] / _FULL_SIZE_PIXELS) ** 0.5))


def searched_copy(pixels: np.ndarray) -> np.ndarray:
    """The largest."""
    return shrunk(pixels, factor) if (factor := first_shrink(pixels)) > 1 else pixels


def shrunk(pixels: np.ndarray, factor: float) -> np.ndarray:
    return cv2.resize(pixels, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA)


def tiles(pixels: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """Equal overlapping tiles, each with its left and top."""
    spans = []
    for length in pixels.shape[:2]:
        count = max(1, -(-(length - _TILE_OVERLAP) // (_TILE - _TILE_OVERLAP)))
        side = -(-(length + (count - 1) * _TILE_OVERLAP) // count)
        spans.append([(int(start), side) for start in np.linspace(0, length - side, count)])
    for (top, height), (left, width) in product(*spans):
        yield left, top, pixels[top : top + height, left : left + width]
