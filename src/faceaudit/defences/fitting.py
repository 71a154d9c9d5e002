"""Fitting the maps that give every value's embeddings one distribution.

Each value keeps its own leading directions, which are whitened and turned to lie nearest to the pooled ones. With every
direction kept, that is the optimal transport between Gaussians. With fewer, less is misjudged from a finite sample,
and what is misjudged is what still leaks.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import isotonic_regression

from faceaudit.models.transport import Transport, applied
from faceaudit.recognition.gallery import unit

_FOLDS = 5
_EXACT_ROWS = 5  # per dimension. Whitening fewer exactly would blow up the directions that they missed.
_GATE_SHRINKAGE = 0.3
_WITHIN_SHRINKAGE = 0.2


def projection(rows: np.ndarray, width: int, person: np.ndarray | None = None) -> Transport:
    """Onto the leading `width` directions. Given each row's `person`, what varies within one is whitened first."""
    rows = unit(rows.astype(np.float64))
    centre, whiten = rows.mean(axis=0), np.eye(rows.shape[1])
    if person is not None:
        means = np.zeros((person.max() + 1, rows.shape[1]))
        np.add.at(means, person, rows)
        within = rows - (means / np.bincount(person)[:, None])[person]
        whiten = _power(_shrunk(within.T @ within / len(rows) + 1e-9 * whiten, _WITHIN_SHRINKAGE), -0.5)
    project = whiten @ np.linalg.eigh(whiten @ np.cov(rows.T) @ whiten)[1][:, -width:]
    ones = {"input_ones": np.ones((len(centre), 1)), "ones": np.ones((width, 1)), "tiny": np.array([1e-12])}
    return _stored({"project": project, "shift": -centre @ project, **ones})


class Fit:
    """To one sample, for any number of dimensions. `values` holds each attribute's value of each row, or −1."""

    def __init__(
        self, projected: Transport, rows: np.ndarray, values: Sequence[np.ndarray], exact: bool
    ) -> None:
        """`exact` suits a sample that holds everyone to protect. Otherwise it stands for people yet to come."""
        self._projected = projected
        self._rows = rows
        self._values = values
        self._exact = exact
        seen = applied(projected, rows).astype(np.float64)
        self._groups = [_gaussians(seen, own, exact) for own in values]

    def transport(self, dimensions: int, levelled: bool = False) -> Transport:
        """Its outputs have length 1 and so many dimensions. The attributes are mended one after another.

        `levelled` narrows the widest directions, which can make unrelated faces match once their mean is gone.
        """
        weights = dict(self._projected)
        for stage, (values, groups) in enumerate(zip(self._values, self._groups, strict=True)):
            now = groups
            if stage:
                now = _gaussians(applied(weights, self._rows).astype(np.float64), values, self._exact)
            layer = _discriminant(groups) | _maps(now, dimensions, levelled and not stage)
            weights |= _stored({f"{stage}_{name}": weight for name, weight in layer.items()})
        return weights


type Gaussian = tuple[np.ndarray, np.ndarray]


def _gaussians(rows: np.ndarray, values: np.ndarray, exact: bool) -> list[Gaussian]:
    """A value's covariance is estimated against the pooled one, so that a rare value's falls back to that."""
    groups = [rows[values == value] for value in range(values.max() + 1)]
    means = [group.mean(axis=0) for group in groups]
    centred = [group - mean for group, mean in zip(groups, means, strict=True)]
    if exact and min(map(len, groups)) >= _EXACT_ROWS * rows.shape[1]:
        return [
            (mean, _shrunk(own.T @ own / len(own), 1e-3)) for mean, own in zip(means, centred, strict=True)
        ]
    pooled = _shrunk(_covariance(np.concatenate(centred)), 1e-4)
    whiten, colour = _power(pooled, -0.5), _power(pooled, 0.5)
    return [
        (mean, colour @ _covariance(own @ whiten) @ colour) for mean, own in zip(means, centred, strict=True)
    ]


def _covariance(centred: np.ndarray) -> np.ndarray:
    """The sample's directions, with variances from held-out rows (Abadir, Distaso and Žikeš, 2014)."""
    whole = centred.T @ centred
    variances = np.zeros(centred.shape[1])
    for held in (centred[fold::_FOLDS] for fold in range(_FOLDS)):
        variances += np.square(held @ np.linalg.eigh(whole - held.T @ held)[1]).sum(axis=0)
    axes = np.linalg.eigh(whole)[1]
    ordered = np.maximum(
        isotonic_regression(variances / len(centred)).x, 1e-9 * variances.max() / len(centred)
    )
    return (axes * ordered) @ axes.T


def _discriminant(groups: list[Gaussian]) -> dict[str, np.ndarray]:
    shrunk = [_shrunk(covariance, _GATE_SHRINKAGE) for _, covariance in groups]
    whitens = [_power(covariance, -0.5) for covariance in shrunk]
    offsets = np.array([-np.linalg.slogdet(covariance)[1] / 2 for covariance in shrunk])
    return {
        "gate": np.hstack(whitens),
        "gate_shift": np.hstack([-mean @ whiten for (mean, _), whiten in zip(groups, whitens, strict=True)]),
        "halve": block_diag(*[np.full((len(whitens[0]), 1), -0.5)] * len(groups)),
        "offsets": offsets - offsets.max(),
    }


def _maps(groups: list[Gaussian], dimensions: int, levelled: bool) -> dict[str, np.ndarray]:
    def leading(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variances, axes = np.linalg.eigh(covariance)
        return np.sqrt(variances[-dimensions:]), axes[:, -dimensions:]

    spreads, pooled = leading(np.mean([covariance for _, covariance in groups], axis=0))
    if levelled:
        spreads = spreads / np.sqrt(1 + spreads**2 / np.mean(spreads**2))
    maps = []
    for own, axes in (leading(covariance) for _, covariance in groups):
        left, _, right = np.linalg.svd((axes * own).T @ (pooled * spreads))  # Procrustes
        maps.append((axes / own) @ left @ right * spreads)
    return {
        "maps": np.hstack(maps),
        "shifts": np.hstack([-mean @ own for (mean, _), own in zip(groups, maps, strict=True)]),
        "spread": np.eye(len(groups)).repeat(dimensions, axis=1),
        "add": np.tile(np.eye(dimensions), (len(groups), 1)),
        "ones": np.ones((dimensions, 1)),
    }


def _shrunk(covariance: np.ndarray, share: float) -> np.ndarray:
    return (1 - share) * covariance + share * np.trace(covariance) / len(covariance) * np.eye(len(covariance))


def _power(covariance: np.ndarray, exponent: float) -> np.ndarray:
    variances, axes = np.linalg.eigh(covariance)
    return (axes * np.maximum(variances, 1e-14) ** exponent) @ axes.T


def _stored(weights: dict[str, np.ndarray]) -> Transport:
    return {name: np.ascontiguousarray(weight, np.float32) for name, weight in weights.items()}
