"""Methods that need only the face itself. `size` is in pixels of the file, which `patch` shows at `scale`."""

from collections.abc import Callable

import cv2
import numpy as np

from faceaudit.regions.crops import resized

type Filter = Callable[[np.ndarray, int | None, float], np.ndarray]

_WIDEST_KERNEL = 63  # a wider blur leaves nothing that a shrunken copy cannot hold
_BLOCKS_ACROSS = 8


def blur(patch: np.ndarray, size: int | None = None, scale: float = 1.0) -> np.ndarray:
    """Gaussian, with OpenCV's sigma for the kernel. An even kernel grows by one; the default is half the width."""
    height, width = patch.shape[:2]
    kernel = min(size or max(3, round(width / scale / 2)), round(8 * max(height, width) / scale)) | 1
    shrink = min(1.0, _WIDEST_KERNEL / (kernel * scale))
    if scale == shrink == 1:
        return _gaussian(patch, kernel, 0)
    small = resized(patch, (max(1, round(width * shrink)), max(1, round(height * shrink))))
    sigma = (0.15 * kernel + 0.35) * scale * shrink
    reach = round(kernel * scale * shrink) | 1
    return resized(_gaussian(small, reach, sigma), (width, height))


def _gaussian(patch: np.ndarray, kernel: int, sigma: float) -> np.ndarray:
    """Within one grey level of `cv2.GaussianBlur`, whose fixed-point arithmetic takes seven times as long."""
    weights = cv2.getGaussianKernel(kernel, sigma)
    return cv2.sepFilter2D(patch, -1, weights, weights)


def pixelate(patch: np.ndarray, size: int | None = None, scale: float = 1.0) -> np.ndarray:
    """As many whole blocks as fit, stretched to fill the patch. The default is eight across."""
    height, width = patch.shape[:2]
    block = max(size * scale, 1) if size else max(width / _BLOCKS_ACROSS, 2)
    blocks = (max(1, int(width / block + 1e-6)), max(1, int(height / block + 1e-6)))
    small = cv2.resize(patch, blocks, interpolation=cv2.INTER_AREA)
    return cv2.resize(small, (width, height), interpolation=cv2.INTER_NEAREST)


def black_box(patch: np.ndarray, size: int | None = None, scale: float = 1.0) -> np.ndarray:
    return np.zeros_like(patch)
