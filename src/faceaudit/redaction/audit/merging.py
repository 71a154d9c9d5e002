"""One sharper picture from many frames of a redacted face.

A face that moves under a mosaic is sampled on another grid in each frame. Aligned and averaged, the frames give the
face blurred by a known kernel, which Wiener's filter then largely undoes.
"""

import math
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from faceaudit.faces.crops import resized
from faceaudit.faces.geometry import Box, grown, window

_REGISTERED_WIDTH = 32  # pixels of the face, at which frames are aligned
_NOISE = 0.012
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)


def merged(crops: Sequence[np.ndarray], box: Box) -> np.ndarray:
    """The first crop is the reference, with the face at `box`. In the others it is within a few pixels of there."""
    scale = min(1.0, _REGISTERED_WIDTH / (box[2] - box[0]))
    head = window(grown(box, 0.35, 0.35, 0.35, 0.2), crops[0].shape)
    size = (
        max(8, round((head[1].stop - head[1].start) * scale)),
        max(8, round((head[0].stop - head[0].start) * scale)),
    )
    factors = np.array([head[1].stop - head[1].start, head[0].stop - head[0].start]) / size
    greys = [cv2.cvtColor(resized(crop[head], size), cv2.COLOR_RGB2GRAY).astype(np.float32) for crop in crops]
    total, count = crops[0].astype(np.float32), 1
    for crop, grey in zip(crops[1:], greys[1:], strict=True):
        with suppress(cv2.error):  # nothing to align by, as under a solid box
            warp: np.ndarray = np.eye(2, 3, dtype=np.float32)
            warp = cv2.findTransformECC(
                greys[0], grey, warp, cv2.MOTION_TRANSLATION, _STOP, np.empty(0, np.uint8), 7
            )[1]
            warp[:, 2] *= factors
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            total += cv2.warpAffine(
                crop, warp, total.shape[1::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
            count += 1
    mean = total / count
    # A mosaic that moves with its face, or stands still, comes through the averaging as it was.
    if (block := _block(crops[0], box)) and not _block(mean, box):
        mean = _sharpened(mean, box, block)
    return mean.round().clip(0, 255).astype(np.uint8)


def _block(pixels: np.ndarray, box: Box) -> float | None:
    """The width of a mosaic's blocks, from the period of its steps."""
    inside = pixels[window(grown(box, *[-0.1] * 4), pixels.shape)].astype(np.float32)
    steps = np.abs(np.diff(inside, axis=1)).mean(axis=(0, 2))
    if len(steps) < 12 or steps.mean() < 0.2:
        return None
    periods = np.arange(3, len(steps) / 2.5, 0.1)
    strength = np.abs(np.exp(2j * np.pi * np.arange(len(steps)) / periods[:, None]) @ steps) / steps.sum()
    return float(periods[strength >= 0.9 * strength.max()].max()) if strength.max() > 0.5 else None


def _sharpened(mean: np.ndarray, box: Box, block: float) -> np.ndarray:
    """Each block was averaged and then held, so the kernel is a box twice over."""
    inside, rim = window(box, mean.shape), math.ceil(2 * block)
    patch = np.pad(mean[inside], ((rim, rim), (rim, rim), (0, 0)), "symmetric")
    down, across = np.fft.fftfreq(patch.shape[0])[:, None], np.fft.rfftfreq(patch.shape[1])
    kernel = np.square(np.sinc(block * down) * np.sinc(block * across))[..., None]
    spectrum = np.fft.rfft2(patch, axes=(0, 1)) * (1 + _NOISE) * kernel / (kernel**2 + _NOISE)
    sharp = mean.copy()
    sharp[inside] = np.fft.irfft2(spectrum, patch.shape[:2], axes=(0, 1))[rim:-rim, rim:-rim]
    return sharp
