"""Matching photos across an attribute's values, so that little else tells the values apart."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from faceaudit.recognition.gallery import unit

_MOST_LEVELS, _BINS = 20, 5


def indicators(cells: Sequence[str]) -> np.ndarray:
    """Shape (photos, levels), with a 1 at each photo's level; a blank has none.

    Numbers such as ages fall into quintiles. A column of names or notes has no levels.
    """
    levels = sorted({cell.casefold() for cell in set(cells)} - {""})
    if len(levels) <= _MOST_LEVELS:
        codes = {cell: levels.index(cell.casefold()) if cell else -1 for cell in set(cells)}
        return np.fromiter(map(codes.__getitem__, cells), np.int8)[:, None] == np.arange(len(levels))
    try:
        numbers = np.array([cell.replace(",", ".") or "nan" for cell in cells], float)
    except ValueError:
        return np.zeros((len(cells), 0), bool)
    bins = np.digitize(numbers, np.nanquantile(numbers, np.arange(1, _BINS) / _BINS))
    return (bins[:, None] == np.arange(_BINS)) & ~np.isnan(numbers)[:, None]


def label_features(columns: Mapping[str, np.ndarray], main: Sequence[str], photos: int) -> np.ndarray:
    """Shape (photos, levels), where a differing `main` label adds 2 to the squared distance.

    The other labels together weigh as much as two of those, or CelebA's dozens would drown them.
    """
    minor = min(1, 2 / max(1, len(set(columns) - set(main))))
    parts = [levels * np.float32(1 if name in main else minor**0.5) for name, levels in columns.items()]
    return np.hstack([np.zeros((photos, 0), np.float32), *parts])


def look_features(thumbnails: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Shape (photos, pixels), where two unrelated photos are at a squared distance of about 1.

    The directions in which the values' means differ are removed. Left in, they would pair the darkest blond
    hair with the lightest brown, and so pick the photos that show the attribute least.
    """
    pixels = thumbnails.reshape(len(thumbnails), -1).astype(np.float32)
    pixels -= pixels.mean(axis=0)
    means = np.stack([pixels[value == z].mean(axis=0) for z in np.unique(value)])
    basis = np.linalg.qr((means[1:] - means[0]).T)[0]
    return unit(pixels - pixels @ basis @ basis.T) * 0.5**0.5


def nearest(anchors: np.ndarray, pool: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A different row of `pool` (P, D) for each anchor (A ≤ P, D), least costly in all, and each one's cost."""
    costs = (anchors**2).sum(1)[:, None] - 2 * anchors @ pool.T + (pool**2).sum(1)
    rows, columns = linear_sum_assignment(costs)
    return columns, costs[rows, columns]


def shortlist(labels: np.ndarray, pools: Sequence[np.ndarray], count: int) -> list[np.ndarray]:
    """The photos worth opening: some of the rarest value's, and twice as many like them of each other value.

    `labels` is (photos, D). Each pool holds one value's photo indices, in random order.
    """
    rarest = min(pools, key=len)
    anchors = rarest[: 2 * count]
    wanted = labels[np.repeat(anchors, 2)]

    def like(pool: np.ndarray) -> np.ndarray:
        pool = pool[: max(8000, len(wanted))]
        return pool if len(pool) <= len(wanted) else pool[nearest(wanted, labels[pool])[0]]

    return [anchors if pool is rarest else like(pool) for pool in pools]


def match(features: np.ndarray, pools: Sequence[np.ndarray], count: int) -> np.ndarray:
    """The best `count` tuples as photo indices, shape (tuples, values). No photo serves twice."""
    anchors = min(pools, key=len)
    columns, costs = zip(*(nearest(features[anchors], features[pool]) for pool in pools), strict=True)
    tuples = np.stack([pool[chosen] for pool, chosen in zip(pools, columns, strict=True)], axis=1)
    return tuples[np.argsort(np.sum(costs, axis=0), kind="stable")[:count]]


def imbalance(levels: np.ndarray, groups: Sequence[np.ndarray]) -> float:
    """The largest gap, between two groups of photo indices, in the share of a label's level. Blanks do not count."""
    counts = np.stack([levels[group].sum(axis=0) for group in groups])
    known = counts[counts.any(axis=1)]
    return float(np.ptp(known / known.sum(axis=1, keepdims=True), axis=0).max()) if len(known) else 0.0
