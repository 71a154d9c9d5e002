"""One sharper picture from many frames of a redacted face.

A face that moves under a mosaic is sampled on another grid in each frame. Every block is then a linear measurement of
one picture, which least squares gives back (super-resolution). Other redactions are aligned and averaged.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import Box, grown, window

_REGISTERED_WIDTH = 32  # pixels of the face, at which frames are first aligned
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
_CELLS = 3  # unknowns across each block
_SMOOTHNESS = 0.0005
_ROUNDS, _STEPS = 3, 20


def merged(crops: Sequence[np.ndarray], box: Box) -> np.ndarray:
    """The first crop is the reference, with the face at `box`. In the others it is within a few pixels of there."""
    shifts = _shifts(crops, box)
    stack = np.stack(crops).astype(np.float32)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = crops[0].shape[1::-1]
    warps = (np.column_stack([np.eye(2), shift]) for shift in shifts)
    mean = np.mean(
        [
            cv2.warpAffine(crop, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
            for crop, warp in zip(stack, warps, strict=True)
        ],
        axis=0,
    )
    inside = stack[:, *(place := window(grown(box, *[0.05] * 4), mean.shape))]
    down, across = (_grid(np.abs(np.diff(inside, axis=axis)).mean(axis=(3 - axis, 3))) for axis in (1, 2))
    if down and across:
        mean[place] = _resolved(inside, (down, across), shifts[:, ::-1].copy())
    return mean.round().clip(0, 255).astype(np.uint8)


def _shifts(crops: Sequence[np.ndarray], box: Box) -> np.ndarray:
    """By how much (x, y) the head lies further on in each crop than in the first."""
    scale = min(1.0, _REGISTERED_WIDTH / (box[2] - box[0]))
    head = window(grown(box, 0.35, 0.35, 0.35, 0.2), crops[0].shape)
    height, width = crops[0][head].shape[:2]
    size = (max(8, round(width * scale)), max(8, round(height * scale)))
    shifts = np.zeros((len(crops), 2))
    first, *others = (
        cv2.cvtColor(resized(crop[head], size), cv2.COLOR_RGB2GRAY).astype(np.float32) for crop in crops
    )
    for number, grey in enumerate(others, start=1):
        with suppress(cv2.error):  # nothing to align by, as under a solid box
            start = np.eye(2, 3, dtype=np.float32)
            warp = cv2.findTransformECC(
                first, grey, start, cv2.MOTION_TRANSLATION, _STOP, np.empty(0, np.uint8), 7
            )[1]
            shifts[number] = warp[:, 2] * np.divide((width, height), size)
    return shifts


class _Grid(NamedTuple):
    period: float
    edges: np.ndarray  # (frames, blocks + 1), in pixels from the box's side


def _grid(steps: np.ndarray) -> _Grid | None:
    """A mosaic's, along one axis, from each frame's mean step between neighbouring pixels."""
    places = np.arange(1, steps.shape[1] + 1)
    if len(places) < 12 or steps.mean() < 0.2:
        return None
    periods = np.arange(3, len(places) / 3, 0.05)
    waves = steps @ np.exp(2j * np.pi * places[:, None] / periods)
    strength = np.abs(waves).sum(axis=0) / steps.sum()
    if strength.max() < 0.45:
        return None
    # Its harmonics are about as strong, so the longest strong period is the block's.
    near = periods > 0.9 * periods[strength >= 0.85 * strength.max()].max()
    period = float(periods[best := int(np.argmax(strength * near))])
    first = np.angle(waves[:, best]) / (2 * np.pi) % 1 * period
    return _Grid(period, first[:, None] + period * np.arange(int(len(places) / period)))


def _resolved(frames: np.ndarray, grids: tuple[_Grid, _Grid], shifts: np.ndarray) -> np.ndarray:
    """`grids` and `shifts` go down and then across. The shifts are refined against each round's picture."""
    sides = frames.shape[1:3]
    cells = [grid.period / _CELLS for grid in grids]
    rim = [math.ceil(np.abs(shifts[:, axis]).max() / cells[axis]) + 1 for axis in (0, 1)]
    counts = [math.ceil(sides[axis] / cells[axis]) + 2 * rim[axis] for axis in (0, 1)]
    # A block's middle is least disturbed by scaling and compression.
    middles = (_averaging(grid.edges, side, 0.25) for grid, side in zip(grids, sides, strict=True))
    blocks = _measured(frames.transpose(3, 0, 1, 2), *middles)
    picture = np.broadcast_to(blocks.mean(axis=(1, 2, 3))[:, None, None], (3, *counts)).astype(np.float32)
    for _ in range(_ROUNDS):
        down, across = (
            _averaging((grids[i].edges - shifts[:, i, None]) / cells[i] + rim[i], counts[i]) for i in (0, 1)
        )

        def normal(flat: np.ndarray, down: np.ndarray = down, across: np.ndarray = across) -> np.ndarray:
            x = flat.reshape(3, *counts)
            fitted = _measured(_measured(x[:, None], down, across), down.mT, across.mT).mean(axis=1)
            return (fitted + _SMOOTHNESS * _laplacian(_laplacian(x))).ravel()

        wanted = _measured(blocks, down.mT, across.mT).mean(axis=1).ravel()
        system = LinearOperator((picture.size,) * 2, normal, dtype=np.float32)
        picture = cg(system, wanted, picture.ravel(), rtol=1e-5, maxiter=_STEPS)[0].reshape(picture.shape)
        misses = (
            (blocks - _measured(picture[:, None], down, across))
            .transpose(1, 0, 2, 3)
            .reshape(len(frames), -1)
        )
        slopes = [
            _measured(np.gradient(picture, cells[i], axis=i + 1)[:, None], down, across) for i in (0, 1)
        ]
        jacobians = np.stack(slopes, axis=-1).transpose(1, 0, 2, 3, 4).reshape(len(frames), -1, 2)
        moves = np.linalg.solve(jacobians.mT @ jacobians + np.eye(2), jacobians.mT @ misses[..., None])[
            ..., 0
        ]
        shifts -= (moves - moves[0]).clip(-2, 2)
    warp = np.array(
        [
            [1 / cells[1], 0, rim[1] + (1 / cells[1] - 1) / 2],
            [0, 1 / cells[0], rim[0] + (1 / cells[0] - 1) / 2],
        ]
    )
    return cv2.warpAffine(
        picture.transpose(1, 2, 0), warp, sides[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    )


def _averaging(edges: np.ndarray, length: int, trim: float = 0.0) -> np.ndarray:
    """Shape (frames, blocks, length): each block's share of each unit of the axis, less `trim` of it at both ends."""
    low, high = edges[:, :-1, None], edges[:, 1:, None]
    low, high, units = low + trim * (high - low), high - trim * (high - low), np.arange(length)
    shares = (np.minimum(high, units + 1) - np.maximum(low, units)).clip(0)
    return (shares / np.maximum(shares.sum(axis=2, keepdims=True), 1e-9)).astype(np.float32)


def _measured(planes: np.ndarray, down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return down @ planes @ across.mT


def _laplacian(planes: np.ndarray) -> np.ndarray:
    return np.stack([cv2.Laplacian(plane, -1, borderType=cv2.BORDER_REPLICATE) for plane in planes])
