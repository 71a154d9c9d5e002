"""Undoing a shift or another crop, by finding where a crop lies in the gallery's average picture."""

from functools import cache
from itertools import product

import cv2
import numpy as np

from faceaudit.recognition.matching import standardised

_ZOOMS = 1.12 ** np.arange(-5, 6)
_SHIFTS = np.linspace(-0.18, 0.18, 7)  # as shares of the side


def reframed(crops: np.ndarray, average: np.ndarray, guesses: int) -> list[np.ndarray]:
    """The likeliest `guesses` of how each crop (N, S, S, 3) would look framed like `average` (S, S, 3).

    What a crop does not show is filled in from the average, and so favours nobody.
    """
    side = len(average)
    warps = [_warp(side, zoom, x * side, y * side) for zoom, x, y in product(_ZOOMS, _SHIFTS, _SHIFTS)]
    seen = np.stack([_warped(average, warp) for warp in warps])
    fit = standardised(crops[..., 1]) @ standardised(seen[..., 1]).T
    flags, results = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, []
    for chosen in np.argsort(-fit, axis=1, kind="stable")[:, :guesses].T:
        result = np.repeat(average[None], len(crops), axis=0)
        for crop, index, canvas in zip(crops, chosen, result, strict=True):
            cv2.warpAffine(crop, warps[index], (side, side), canvas, flags, cv2.BORDER_TRANSPARENT)
        results.append(result)
    return results


def jittered(crops: np.ndarray) -> list[np.ndarray]:
    """The crops moved by one pixel in each direction, and zoomed a little in and out."""
    moves = [(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (1.06, 0, 0), (0.94, 0, 0)]
    warps = [_warp(crops.shape[1], *move) for move in moves]
    return [np.stack([_warped(crop, warp) for crop in crops]) for warp in warps]


@cache
def _warp(side: int, zoom: float, x: float, y: float) -> np.ndarray:
    return np.column_stack([zoom * np.eye(2), (side - 1) / 2 * (1 - zoom) + np.array([x, y])])


def _warped(crop: np.ndarray, warp: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(crop, warp, crop.shape[:2], borderMode=cv2.BORDER_REPLICATE)
