"""More queries from the same pictures, for `--thorough`."""

import numpy as np

from faceaudit.data.pictures import Change

_KEPT = 0.92


def _mirrored(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(pixels[:, ::-1])


def _shifted(pixels: np.ndarray, down: float, across: float) -> np.ndarray:
    """A slightly smaller crop, placed so far along its slack."""
    height, width = (round(side * _KEPT) for side in pixels.shape[:2])
    top = round(down * (pixels.shape[0] - height))
    left = round(across * (pixels.shape[1] - width))
    return np.ascontiguousarray(pixels[top : top + height, left : left + width])


PERTURBATIONS: list[Change] = [
    _mirrored,
    lambda pixels: _shifted(pixels, 0.2, 0.8),
    lambda pixels: _mirrored(_shifted(pixels, 0.8, 0.2)),
]
