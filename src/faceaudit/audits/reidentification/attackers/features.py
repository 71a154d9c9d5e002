"""What the quick attackers measure in a small crop: its shades, its edges and its colours.

Each takes uint8 RGB of shape (N, SIDE, SIDE, 3) and gives float32 rows. A face and its mirror image get the
same row, which halves what there is to learn and cancels most of the pose and the lighting.
"""

import cv2
import numpy as np

from faceaudit.execution.threads import prefetch

SIDE = 32
_DIRECTIONS = 8
_CHUNK = 128


def shades(crops: np.ndarray) -> np.ndarray:
    """Brightness at 16×16 and two colour differences at 8×8, at a standard contrast."""
    planes = _pooled(np.moveaxis(crops, 3, 1).astype(np.float32, order="C"), 16, soft=False) / 255
    grey = planes.mean(axis=1)
    level = grey.mean(axis=(1, 2))[:, None]
    contrast = grey.std(axis=(1, 2))[:, None] + 0.02
    tints = _pooled(planes[:, ::2] - planes[:, 1:2], 8, soft=False)
    brightness = (_folded(grey) - level) / contrast
    return np.hstack([brightness, 2 * _folded(tints) / contrast, 6 * level, np.log(contrast)])


def edges(crops: np.ndarray) -> np.ndarray:
    """Histograms of the gradient's direction in 8×8 cells."""
    down, across = np.gradient(crops.astype(np.float32) @ np.ones(3, np.float32), axis=(1, 2))
    polar = cv2.cartToPolar(across.reshape(-1, SIDE), down.reshape(-1, SIDE))
    steepness, angle = (plane.reshape(down.shape) for plane in polar)
    strength = np.sqrt(steepness + 1e-3)
    turn = angle * np.float32(_DIRECTIONS / 2 / np.pi)
    # Each pixel votes for the two directions that its own lies between.
    gaps = (
        np.abs(turn - step) if step else np.minimum(turn, _DIRECTIONS - turn) for step in range(_DIRECTIONS)
    )
    cells = np.stack([_pooled(strength * np.maximum(1 - gap, 0), 8) for gap in gaps], axis=1)
    length = np.linalg.norm(cells, axis=1, keepdims=True)
    cells = np.sqrt(cells / (length + 0.3 * length.mean(axis=(2, 3), keepdims=True)))
    return _folded(cells, mirrored=[4, 3, 2, 1, 0, 7, 6, 5])


def colours(crops: np.ndarray) -> np.ndarray:
    """Soft histograms of brightness against warmth in 4×4 cells: hair, skin and clothes, wherever they lie."""
    planes = _pooled(np.moveaxis(crops, 3, 1).astype(np.float32, order="C"), 16, soft=False) + 8
    light = np.log(planes.mean(axis=1))
    warmth = np.log(planes[:, 0] / planes[:, 2])
    lights = _nearness(light, np.linspace(2.8, 5.4, 6), 0.6)
    warmths = _nearness(warmth, np.linspace(-0.3, 0.6, 4), 0.3)
    return _folded(np.sqrt(_pooled(lights[:, :, None] * warmths[:, None], 4)))


FEATURES = (shades, edges, colours)


def measure(crops: np.ndarray) -> list[np.ndarray]:
    """Every feature's rows."""
    parts = (crops[start : start + _CHUNK] for start in range(0, len(crops), _CHUNK))
    chunks = prefetch(lambda part: [feature(part) for feature in FEATURES], parts)
    return [np.concatenate(rows) for rows in zip(*chunks, strict=True)]


def _nearness(plane: np.ndarray, levels: np.ndarray, reach: float) -> np.ndarray:
    """From 0 to 1, of each pixel to each level: (N, H, W) to (N, levels, H, W)."""
    return 1 / (1 + ((plane[:, None] - levels.astype(np.float32)[:, None, None]) / reach) ** 2) ** 2


def _pooled(maps: np.ndarray, cells: int, soft: bool = True) -> np.ndarray:
    """Means over cells of the last two axes. Soft cells overlap, so a small shift changes little."""
    side = maps.shape[-1]
    distance = np.abs((np.arange(side) + 0.5) * cells / side - 0.5 - np.arange(cells)[:, None])
    weights = np.maximum(1 - distance, 0) if soft else distance < 0.5
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return weights @ (maps.reshape(-1, side) @ weights.T).reshape(*maps.shape[:-1], cells)


def _folded(maps: np.ndarray, mirrored: list[int] | None = None) -> np.ndarray:
    """The mean of the left half and the mirrored right half. A mirror turns channel i into `mirrored[i]`."""
    half = maps.shape[-1] // 2
    right = maps[..., : half - 1 : -1]
    return ((maps[..., :half] + (right[:, mirrored] if mirrored else right)) / 2).reshape(len(maps), -1)
