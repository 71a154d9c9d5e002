"""Converting colours to sRGB, from an ICC profile or from the code points of ITU-T H.273."""

import io
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from PIL import Image, ImageCms

_SRGB_PRIMARIES = 1
_BT2020_PRIMARIES = 9
_PQ = 16
_HLG = 18
_LINEAR = 8
# Red, green and blue as x, y. Each has the white of D65.
_PRIMARIES = {
    _SRGB_PRIMARIES: ((0.64, 0.33), (0.3, 0.6), (0.15, 0.06)),
    _BT2020_PRIMARIES: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046)),
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06)),
}
_PAPER_WHITE = 203  # cd/m², as in ITU-R BT.2408
_KNEE = 0.75  # of paper white; HDR's highlights are squeezed into what is left above
_LEVELS = 4096


def from_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """An L, RGB or CMYK picture in sRGB. A profile that is broken or for another mode is ignored, as by viewers."""
    transform = _transform(profile, image.mode)
    return transform.apply(image) if transform else image


@lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    # Most profiles are some vendor's sRGB, and converting would only cost time and add rounding.
    steps = np.arange(0, 256, 15, dtype=np.uint8)
    sample = Image.fromarray(np.stack(np.meshgrid(steps, steps, steps), -1).reshape(1, -1, 3)).convert(mode)
    change = np.asarray(transform.apply(sample), int) - np.asarray(sample.convert("RGB"))
    return transform if np.quantile(np.abs(change), 0.99) > 1 else None


@lru_cache(16)
def from_code_points(primaries: int, transfer: int) -> Callable[[np.ndarray], np.ndarray] | None:
    """What takes uint8 RGB to sRGB, unless it is that already."""
    hdr = transfer in (_PQ, _HLG)
    if primaries not in _PRIMARIES:
        primaries = _BT2020_PRIMARIES if hdr else _SRGB_PRIMARIES
    if primaries == _SRGB_PRIMARIES and not hdr and transfer != _LINEAR:
        return None
    to_light = _light(np.arange(256) / 255, transfer).astype(np.float32)
    matrix = np.linalg.solve(_to_xyz(_SRGB_PRIMARIES), _to_xyz(primaries))
    levels = np.linspace(0, 1, _LEVELS)
    coded = np.where(levels <= 0.0031308, 12.92 * levels, 1.055 * levels ** (1 / 2.4) - 0.055)
    to_code = np.rint(255 * coded).astype(np.uint8)

    def convert(pixels: np.ndarray) -> np.ndarray:
        light = cv2.transform(to_light[pixels], matrix).clip(0)
        if transfer == _HLG:  # the display's own gamma of 1.2
            light = light * cv2.cvtColor(light, cv2.COLOR_RGB2GRAY)[..., None] ** 0.2
        if hdr:  # by the brightest channel, which keeps the hue
            peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
            light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
        return to_code[(light.clip(max=1) * (_LEVELS - 1) + 0.5).astype(np.uint16)]

    return convert


def _light(code: np.ndarray, transfer: int) -> np.ndarray:
    """With paper white at 1. The curves are those of ITU-R BT.2100, and else sRGB's."""
    if transfer == _PQ:
        root = code ** (1 / 78.84375)
        of_peak = ((root - 0.8359375).clip(0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
        return of_peak * 1e4 / _PAPER_WHITE
    if transfer == _HLG:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        scene = np.where(code <= 0.5, code**2 / 3, bright)
        return scene * (1000 / _PAPER_WHITE) ** (1 / 1.2)
    if transfer == _LINEAR:
        return code
    return np.where(code <= 0.04045, code / 12.92, ((code + 0.055) / 1.055) ** 2.4)


def _to_xyz(primaries: int) -> np.ndarray:
    points = np.array([(x / y, 1, (1 - x - y) / y) for x, y in (*_PRIMARIES[primaries], (0.3127, 0.329))]).T
    return points[:, :3] * np.linalg.solve(points[:, :3], points[:, 3])
