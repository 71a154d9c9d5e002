"""The matchers' maths. Rows are photos, and `person` numbers each gallery row's person from 0, with no gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from faceaudit.recognition.gallery import Gallery, unit

# How sharply a picture is assigned to the classes that it resembles most, per standard deviation.
SHARPNESS = 3.0
KERNEL_RIDGE = 0.3  # of kernel ridge regression on embeddings


def shares(evidence: np.ndarray) -> np.ndarray:
    """Each class's evidence, shape (values, classes), as shares of its total."""
    return evidence / np.maximum(evidence.sum(axis=0), 1e-30)


def standardised(pictures: np.ndarray) -> np.ndarray:
    """Rows whose dot products are Pearson's correlations. A flat picture correlates with nothing."""
    rows = pictures.reshape(len(pictures), -1).astype(np.float32)
    rows -= rows[:, :1].copy()  # makes a flat row exactly zero, which its mean would not
    rows -= rows.mean(axis=1, keepdims=True)
    return unit(rows)


def correlation(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Mahendrakar's matcher: the correlation of the pixels."""
    return Gallery(standardised(gallery), person).by_nearest(standardised(probes))


@dataclass(frozen=True)
class Projection:
    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.matrix


def discriminant(rows: np.ndarray, person: np.ndarray, shrinkage: float) -> Projection:
    """Fisher's discriminant: it whitens what varies within a person and fades what does not part people."""
    mean = rows.mean(axis=0)
    counts = np.bincount(person)
    width = rows.shape[1]
    rows = rows - mean
    order = np.argsort(person, kind="stable")
    centres = (np.add.reduceat(rows[order], np.cumsum(counts) - counts) / counts[:, None]).astype(np.float32)
    spread = rows - centres[person]
    within = (spread.T @ spread).astype(np.float64) / len(rows)
    # Few photos say little about how a person varies, so they get more shrinkage.
    shrinkage += (width / (len(rows) - len(counts) + 1)) ** 2 / 10
    floor = min(shrinkage, 1) * np.trace(within) / width + 1e-4 * float(rows.var(axis=0).mean()) + 1e-9
    root = np.linalg.cholesky(within + floor * np.eye(width))
    whitened = solve_triangular(root, centres.T, lower=True)
    axes, lengths, _ = np.linalg.svd(whitened, full_matrices=False)
    between = lengths**2 / len(counts)
    matrix = solve_triangular(root.T, axes) * np.sqrt(between / (between + 0.5))
    return Projection(mean, matrix.astype(np.float32))


def ridge(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Weights of shape (width, outputs) from centred features (samples, width) and targets (samples, outputs)."""
    dual = len(features) < features.shape[1]  # then that form is the smaller system
    gram = features @ features.T if dual else features.T @ features
    right_side = targets if dual else features.T @ targets
    solved = np.linalg.solve(gram + penalty * np.eye(len(gram)), right_side).astype(np.float32)
    return (features.T @ solved if dual else solved).astype(np.float32, copy=False)
