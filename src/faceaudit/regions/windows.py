"""The few rectangles of a picture that are worth a search of their own."""

import cv2
import numpy as np

from faceaudit.regions.geometry import Window, window

_WHOLE = 0.7  # of the picture, from which one search of it all costs no more


def windows_around(cells: np.ndarray, shape: tuple[int, ...], margin: int) -> list[Window]:
    """They hold each marked cell of a grid over the picture, with `margin` cells around it, and do not overlap."""
    if not cells.any():
        return []
    marked = cv2.dilate(cells.astype(np.uint8), np.ones((2 * margin + 1,) * 2, np.uint8))
    while True:
        parts = cv2.connectedComponentsWithStats(marked, connectivity=4)[2][1:]
        if (parts[:, 2] * parts[:, 3] == parts[:, 4]).all():
            break
        for left, top, width, height, _ in parts:
            marked[top : top + height, left : left + width] = 1
    if marked.mean() > _WHOLE:
        return [window((0, 0, shape[1], shape[0]), shape)]
    across, down = shape[1] / cells.shape[1], shape[0] / cells.shape[0]
    return [
        window((left * across, top * down, (left + width) * across, (top + height) * down), shape)
        for left, top, width, height, _ in parts.tolist()
    ]
