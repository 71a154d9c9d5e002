"""Cutting, scaling and spreading pixels."""

import cv2
import numpy as np

from faceaudit.regions.geometry import Box


def resized(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Pixels at `size` (width, height), antialiased."""
    if pixels.shape[1::-1] == size:
        return pixels
    # Halving is ten times as fast as any other averaging.
    while min(pixels.shape[:2]) > 512 and pixels.shape[1] >= 4 * size[0] and pixels.shape[0] >= 4 * size[1]:
        pixels = cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2))
    shrinks = size[0] * size[1] < pixels.shape[0] * pixels.shape[1]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def cropped(pixels: np.ndarray, box: Box, side: int) -> np.ndarray:
    """A box as a square picture."""
    return resized(padded(pixels, box), (side, side))


def padded(pixels: np.ndarray, box: Box) -> np.ndarray:
    """The pixels in a box. Past the picture's edge, the edge repeats."""
    left, top = round(box[0]), round(box[1])
    (rows, above, below), (columns, before, after) = (
        _span(start, max(round(end), start + 1), length)
        for start, end, length in ((top, box[3], pixels.shape[0]), (left, box[2], pixels.shape[1]))
    )
    return cv2.copyMakeBorder(pixels[rows, columns], above, below, before, after, cv2.BORDER_REPLICATE)


def _span(start: int, stop: int, length: int) -> tuple[slice, int, int]:
    """The part of a stretch that lies in the picture, never empty, and how much lies before and after it."""
    first = min(max(start, 0), length - 1)
    last = min(max(stop, 1), length)
    before = min(max(first - start, 0), stop - start - 1)
    return slice(first, last), before, stop - start - (last - first) - before


def spread(values: np.ndarray, known: np.ndarray, cells: int) -> np.ndarray:
    """A smooth field, shape (side, side, 3), that follows `values` near where they are `known`.

    It fades to zero over about the side divided by `cells`.
    """
    if len(known) <= cells:
        return np.zeros_like(values)
    weight = cv2.pyrDown(known.astype(np.float32))
    means = cv2.pyrDown(values * known[..., None]) / np.maximum(weight, 1e-6)[..., None]
    trust = np.minimum(2 * weight, 1)[..., None]
    return cv2.pyrUp(trust * means + (1 - trust) * spread(means, weight, cells), dstsize=known.shape)
