"""A classifier that tells an attribute's values from pixels alone, and so owes nothing to the audited model."""

import numpy as np

from faceaudit.recognition.matching import ridge

THUMBNAIL = (48, 48)
_FOLDS = 5
_RIDGE = 1e-3
_MOST_TUPLES = 500


def pixel_features(thumbnail: np.ndarray) -> np.ndarray:
    """A row from RGB of size `THUMBNAIL`: the colour of 24×24 cells, and their edges in each direction."""
    fine = thumbnail.astype(np.float32) / 255
    grey = fine @ np.ones(3, np.float32)
    edges = np.sqrt(np.abs(np.stack([np.gradient(grey, axis=axis) for axis in (0, 1)], axis=2)))
    layers = np.concatenate([fine, edges], axis=2)
    rows = layers[::2] + layers[1::2]
    return (rows[:, ::2] + rows[:, 1::2]).reshape(-1)


class PixelClassifier:
    """Ridge regression, fitted to features of shape (values, tuples, features)."""

    def __init__(self, features: np.ndarray) -> None:
        features = features[:, :_MOST_TUPLES]
        values, tuples, _ = features.shape
        flat = features.reshape(values * tuples, -1)
        self._centre = flat.mean(axis=0)
        self._spread = max(float(flat.std(axis=0).mean()), 1e-6)
        targets = np.eye(values).repeat(tuples, axis=0) - 1 / values
        self._weights = ridge((flat - self._centre) / self._spread, targets, _RIDGE * flat.size)

    def read(self, features: np.ndarray) -> np.ndarray:
        """A score per value, shape (..., values)."""
        return (features - self._centre) / self._spread @ self._weights


def held_out_readings(features: np.ndarray) -> np.ndarray:
    """Each picture as read by a classifier that never saw its tuple: shape (values, tuples, values)."""
    features = features[:, :_MOST_TUPLES]
    fold = np.arange(features.shape[1]) % _FOLDS
    readings = np.zeros((*features.shape[:2], len(features)))
    for held in np.unique(fold) if features.shape[1] > 1 else ():
        readings[:, fold == held] = PixelClassifier(features[:, fold != held]).read(features[:, fold == held])
    return readings
