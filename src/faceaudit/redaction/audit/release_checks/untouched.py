"""Whether a face came through a redaction as it went in."""

import cv2
import numpy as np

from faceaudit.faces.crops import cropped, resized
from faceaudit.faces.geometry import Box, grown

_SIDE = 32
_NARROWEST = 16  # pixels across the eyes; a smaller face looks much the same blurred or not
_SEARCH = 4  # pixels at that side, by which a registration may be off


def is_unchanged(original: np.ndarray, released: np.ndarray, box: Box) -> bool:
    """Whether the fine detail from the eyes to the mouth is the same in two pictures of one frame."""
    core = grown(box, -0.2, -0.25, -0.2, -0.15)
    around = grown(core, *[_SEARCH / _SIDE] * 4)
    before, after = (_detail(cropped(pixels, around, _SIDE + 2 * _SEARCH)) for pixels in (original, released))
    before = before[_SEARCH:-_SEARCH, _SEARCH:-_SEARCH]
    if before.std() < 0.5:  # flat in the original too: no face to speak of
        return False
    likeness = cv2.matchTemplate(after, before, cv2.TM_CCOEFF_NORMED).max()
    return bool(likeness > 0.85 and after[_SEARCH:-_SEARCH, _SEARCH:-_SEARCH].std() > 0.5 * before.std())


def differs_anywhere(original: np.ndarray, released: np.ndarray) -> bool:
    """Whether two pictures of one frame differ, somewhere, by more than saving again would explain."""
    shrink = min(1.0, 512 / max(released.shape))
    size = (max(1, round(released.shape[1] * shrink)), max(1, round(released.shape[0] * shrink)))
    before, after = (resized(pixels, size).mean(axis=2, dtype=np.float32) for pixels in (original, released))
    return bool(np.abs(cv2.GaussianBlur(before - after, (0, 0), 1.5))[2:-2, 2:-2].max(initial=0) > 16)


def looks_clear(pixels: np.ndarray, box: Box) -> bool:
    """Whether a detected face has the detail of a photograph. Detectors also find blurred and pixelated ones.

    Blur removes the fine share of the contrast, and blocks leave most rows and columns with no step at all.
    """
    core = grown(box, -0.15, -0.25, -0.15, -0.1)
    if (width := round(core[2] - core[0])) < _NARROWEST:
        return False
    small, large = (_grey(cropped(pixels, core, min(width, side))) for side in (24, 96))
    fine = (small - cv2.GaussianBlur(small, (0, 0), 1.0)).std() / (small.std() + 2)
    steps = [np.abs(np.diff(large, axis=axis)).mean(axis=1 - axis) for axis in (0, 1)]
    return bool(fine > 0.24 and any(np.quantile(step, 0.3) > 0.38 * np.quantile(step, 0.9) for step in steps))


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _detail(pixels: np.ndarray) -> np.ndarray:
    grey = _grey(pixels)
    return cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.GaussianBlur(grey, (0, 0), 1.5)
