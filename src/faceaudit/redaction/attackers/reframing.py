"""Undoing a shift or another crop, by finding where a crop lies in the gallery's average picture."""

from itertools import product

import cv2
import numpy as np

from faceaudit.redaction.attackers.matching import standardised

_ZOOMS = 1.12 ** np.arange(-5, 6)
_SHIFTS = np.linspace(-0.18, 0.18, 7)  # as shares of the side


def reframed(crops: np.ndarray, average: np.ndarray, guesses: int) -> list[np.ndarray]:
    """The likeliest `guesses` of how each crop (N, S, S, 3) would look framed like `average` (S, S, 3).

    What a crop does not show is filled in from the average, and so favours nobody.
    """
    side = len(average)
    centre = (side - 1) / 2
    warps = [
        np.array([[zoom, 0, centre * (1 - zoom) + x * side], [0, zoom, centre * (1 - zoom) + y * side]])
        for zoom, x, y in product(_ZOOMS, _SHIFTS, _SHIFTS)
    ]
    seen = np.stack(
        [cv2.warpAffine(average, warp, (side, side), borderMode=cv2.BORDER_REPLICATE) for warp in warps]
    )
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
    side = crops.shape[1]
    moves = [(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (1.06, 0, 0), (0.94, 0, 0)]
    warps = [
        np.array([[z, 0, (side - 1) / 2 * (1 - z) + x], [0, z, (side - 1) / 2 * (1 - z) + y]], float)
        for z, x, y in moves
    ]
    return [
        np.stack(
            [cv2.warpAffine(crop, warp, (side, side), borderMode=cv2.BORDER_REPLICATE) for crop in crops]
        )
        for warp in warps
    ]
