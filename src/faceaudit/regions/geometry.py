"""Boxes in a picture."""

import math

import numpy as np

type Box = tuple[float, float, float, float]  # x1, y1, x2, y2
type Window = tuple[slice, slice]  # rows and columns

# Where portraits cropped for recognition have the face, as shares of the picture's central square.
CENTRAL: Box = (0.21875, 0.25, 0.78125, 0.875)


def central_box(width: int, height: int) -> Box:
    side = min(width, height)
    left, top = (width - side) / 2, (height - side) / 2
    x1, y1, x2, y2 = (side * share for share in CENTRAL)
    return left + x1, top + y1, left + x2, top + y2


def grown(box: Box, left: float, top: float, right: float, bottom: float) -> Box:
    x1, y1, x2, y2 = box
    return x1 - left * (x2 - x1), y1 - top * (y2 - y1), x2 + right * (x2 - x1), y2 + bottom * (y2 - y1)


def moved(box: Box, across: float, down: float, left: float, top: float) -> Box:
    """Scaled by these factors, and then shifted."""
    return box[0] * across + left, box[1] * down + top, box[2] * across + left, box[3] * down + top


def square(box: Box, factor: float) -> Box:
    """The square around a box's centre whose side is `factor` times the box's longer one."""
    (x, y), half = centre(box), factor * extent(box) / 2
    return x - half, y - half, x + half, y + half


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def extent(box: Box) -> float:
    """Its longer side."""
    return max(box[2] - box[0], box[3] - box[1])


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def holds(box: Box, point: tuple[float, float]) -> bool:
    return box[0] <= point[0] <= box[2] and box[1] <= point[1] <= box[3]


def shared_area(first: Box, second: Box) -> float:
    across, down = (min(first[i + 2], second[i + 2]) - max(first[i], second[i]) for i in (0, 1))
    return max(across, 0) * max(down, 0)


def overlap(first: Box, second: Box) -> float:
    """Intersection over union."""
    shared = shared_area(first, second)
    return shared / (area(first) + area(second) - shared)


def turned_back(points: np.ndarray, size: tuple[int, int], turns: int) -> np.ndarray:
    """Points (N, 2) of a picture of this size, where they lay before it got so many quarter turns anticlockwise."""
    width, height = size
    for _ in range(turns):
        points, height, width = np.stack([height - points[:, 1], points[:, 0]], axis=1), width, height
    return points


def window(box: Box, shape: tuple[int, ...]) -> Window:
    """The pixels that a box touches in a picture of this shape; at least one."""

    def span(low: float, high: float, length: int) -> slice:
        start = min(max(math.floor(low + 1e-6), 0), length - 1)
        return slice(start, min(max(math.ceil(high - 1e-6), start + 1), length))

    return span(box[1], box[3], shape[0]), span(box[0], box[2], shape[1])
