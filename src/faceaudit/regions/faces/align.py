"""The similarity warp that puts a face where recognisers expect it."""

import cv2
import numpy as np

from faceaudit.regions.crops import padded, resized
from faceaudit.regions.geometry import Box

# Where the five landmarks lie in ArcFace's crops of 112×112. A narrower crop drops columns on both sides.
_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) / 112
_IN_BOX = np.array([(0.27, 0.39), (0.73, 0.39), (0.5, 0.58), (0.3, 0.73), (0.7, 0.73)])
_BOX_ASPECT = 0.78
# As a share of the height. Detected again in an aligned crop, landmarks move by up to about this much.
_IN_PLACE = 0.045


def template(size: tuple[int, int]) -> np.ndarray:
    """The landmarks' places (5, 2) in a crop of `size` (height, width)."""
    return _TEMPLATE * size[0] + ((size[1] - size[0]) / 2, 0)


def usual_landmarks(box: Box) -> np.ndarray:
    """Where they lie, on average, in a detector's box."""
    return np.array(box[:2]) + np.subtract(box[2:], box[:2]) * _IN_BOX


def similarity(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The turn, scale and shift (2, 3) that takes `points` (N, 2) nearest to `targets`, by least squares."""
    before, after = (side @ (1, 1j) for side in (points, targets))
    centred = before - before.mean()
    factor = np.vdot(centred, after) / max(np.vdot(centred, centred).real, 1e-9)
    shift = after.mean() - factor * before.mean()
    return np.array([[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag]])


def is_aligned(landmarks: np.ndarray, shape: tuple[int, ...]) -> bool:
    """Whether a picture of this shape is such a crop already, at any scale."""
    moved = np.column_stack([landmarks, np.ones(5)]) @ similarity(landmarks, template((shape[0], shape[1]))).T
    return bool(np.linalg.norm(moved - landmarks, axis=1).mean() < _IN_PLACE * shape[0])


def aligned(pixels: np.ndarray, landmarks: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The face with these landmarks, at `size` (height, width). Past the picture's edge, the edge repeats."""
    warp = similarity(landmarks, template(size))
    # Warping alone would alias, so a large face is warped at about its own size and then averaged down.
    times = int(np.clip(round(1 / max(np.hypot(*warp[0, :2]), 1e-3)), 1, 16))
    warp = times * warp + [0, 0, (times - 1) / 2]
    large = cv2.warpAffine(pixels, warp, (times * size[1], times * size[0]), borderMode=cv2.BORDER_REPLICATE)
    return resized(large, (size[1], size[0]))


def boxed(pixels: np.ndarray, landmarks: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The upright box of the face with these landmarks, stretched to `size` (height, width), as FaceNet takes it."""
    usual = _IN_BOX * (_BOX_ASPECT, 1)
    height = np.hypot(*similarity(usual, landmarks)[0, :2])
    left, top = landmarks.mean(axis=0) - height * usual.mean(axis=0)
    return resized(padded(pixels, (left, top, left + height * _BOX_ASPECT, top + height)), (size[1], size[0]))
