"""What may be lines of text in a picture, by differentiable binarisation (Liao et al. 2020)."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from faceaudit.regions.geometry import Box
from faceaudit.regions.pyramid import tiles
from faceaudit.regions.text.networks import run

_LEVELS = (0.5, 0.05)  # the higher parts a line from the haze around it, and the lower finds a faint one
_UNSHRINK = (
    1.6  # the network marks a line's core, which lacks a rim of this many times its area by its perimeter
)


class Line(NamedTuple):
    corners: np.ndarray  # (4, 2), clockwise
    probability: float
    height: float
    length: float
    scale: float  # of the copy that it was found in

    def box(self, rim: float) -> Box:
        (x1, y1), (x2, y2) = (
            (self.corners.min(axis=0) - rim).tolist(),
            (self.corners.max(axis=0) + rim).tolist(),
        )
        return x1, y1, x2, y2


def lines_in(copy: np.ndarray, scale: float, lowest: int, origin: tuple[int, int] = (0, 0)) -> Iterator[Line]:
    """Of a copy at this scale, in the picture's own pixels. `lowest` is in the copy's."""
    probabilities = _probabilities(copy)
    for marked in (probabilities > level for level in _LEVELS):
        for outline in cv2.findContours(marked.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[
            0
        ]:
            middle, sides, angle = cv2.minAreaRect(outline)
            core = np.add(sides, 1)
            size = core + _UNSHRINK * core.prod() / core.sum()
            if size.min() >= lowest:
                left, top, across, down = cv2.boundingRect(outline)
                place = np.s_[top : top + down, left : left + across]
                corners = np.add(cv2.boxPoints((middle, size.tolist(), angle)), 0.5) / scale + origin
                height, length = sorted((size / scale).tolist())
                yield Line(corners, float(probabilities[place][marked[place]].mean()), height, length, scale)


def _probabilities(pixels: np.ndarray) -> np.ndarray:
    whole = np.zeros(pixels.shape[:2], np.float32)
    for left, top, tile in tiles(pixels):
        height, width = tile.shape[:2]
        padded = cv2.copyMakeBorder(tile, 0, -height % 32, 0, -width % 32, cv2.BORDER_REPLICATE)
        part = whole[top : top + height, left : left + width]
        np.maximum(part, run("det", padded)[0, :height, :width], out=part)
    return whole
