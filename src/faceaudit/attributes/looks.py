"""A probe that tells an attribute's values from pixels alone, and so owes nothing to the audited model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.attributes.scoring.posterior import ridge
from faceaudit.data.pictures import read_fitted
from faceaudit.execution.threads import prefetch

_SIDE = 24
_FOLDS = 5
_RIDGE = 1e-3
_MOST_TUPLES = 500


def read_looks(pictures: Sequence[Path]) -> np.ndarray:
    """Shape (pictures, features): coarse colours, and how much edge each cell holds in each direction."""
    return np.stack(list(prefetch(_look, pictures, ahead=64)))


def _look(picture: Path) -> np.ndarray:
    fine = read_fitted(picture, (2 * _SIDE, 2 * _SIDE)).astype(np.float32) / 255
    grey = fine @ np.ones(3, np.float32)
    edges = np.sqrt(np.abs(np.stack([np.gradient(grey, axis=axis) for axis in (0, 1)], axis=2)))
    layers = np.concatenate([fine, edges], axis=2)
    rows = layers[::2] + layers[1::2]
    return (rows[:, ::2] + rows[:, 1::2]).reshape(-1)


class Probe:
    """Ridge regression, fitted to looks of shape (values, tuples, features)."""

    def __init__(self, looks: np.ndarray) -> None:
        looks = looks[:, :_MOST_TUPLES]
        values, tuples, _ = looks.shape
        flat = looks.reshape(values * tuples, -1)
        self._centre, self._spread = flat.mean(axis=0), max(float(flat.std(axis=0).mean()), 1e-6)
        targets = np.eye(values).repeat(tuples, axis=0) - 1 / values
        self._weights = ridge((flat - self._centre) / self._spread, targets, _RIDGE)

    def read(self, looks: np.ndarray) -> np.ndarray:
        """A score per value, shape (..., values)."""
        return (looks - self._centre) / self._spread @ self._weights


def held_out_readings(looks: np.ndarray) -> np.ndarray:
    """Each picture as read by a probe that never saw its tuple: shape (values, tuples, values)."""
    looks = looks[:, :_MOST_TUPLES]
    fold = np.arange(looks.shape[1]) % _FOLDS
    readings = np.zeros((*looks.shape[:2], len(looks)))
    for held in np.unique(fold) if looks.shape[1] > 1 else ():
        readings[:, fold == held] = Probe(looks[:, fold != held]).read(looks[:, fold == held])
    return readings
