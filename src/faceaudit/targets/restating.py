"""Which of a model's outputs only restate another. Pure functions on arrays with a row per picture."""

import numpy as np
from scipy.special import expit, log_softmax, softmax


def is_constant(rows: np.ndarray) -> bool:
    return bool((rows == rows[0]).all())


def restates(rows: np.ndarray, source: np.ndarray) -> bool:
    """Whether `rows` are `source` rescaled, its length, or its top classes or their scores.

    Not every function of it will do: a linear layer on an embedding gives gender outright.
    """
    if not is_numeric(source) or rows.shape[1] > source.shape[1]:
        return False
    source = source.astype(np.float64)
    order = np.argsort(-source, axis=1, kind="stable")
    if rows.dtype.kind != "f" and _names(rows, order, source):
        return True
    if not is_numeric(rows):
        return False
    rows, ranked = rows.astype(np.float64), np.take_along_axis(source, order, axis=1)
    if rows.shape == source.shape and rows.shape[1] > 1:
        steps = np.diff(np.take_along_axis(rows, order, axis=1), axis=1)
        slack = 1e-6 * np.abs(rows).max(axis=1, keepdims=True)
        # Where the source ties, a difference would be news.
        if (steps <= slack).all() and ((np.diff(ranked, axis=1) < 0) | (steps >= -slack)).all():
            return True
    shares = softmax(ranked, axis=1)
    tops = [
        form[:, : rows.shape[1]]
        for form in (ranked, shares, 100 * shares, log_softmax(ranked, 1), expit(ranked))
    ]
    length = np.linalg.norm(source, axis=1, keepdims=True)
    return any(np.allclose(rows, known, rtol=2e-3, atol=1e-4) for known in (*tops, length))


def is_numeric(rows: np.ndarray) -> bool:
    return rows.dtype.kind in "fiub"


def _names(rows: np.ndarray, order: np.ndarray, source: np.ndarray) -> bool:
    """Whether these are the top classes' numbers, or names that each stand for one class."""
    top = order[:, : rows.shape[1]]
    numbers = rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < source.shape[1]
    if numbers and (np.take_along_axis(source, rows, 1) == np.take_along_axis(source, top, 1)).all():
        return True
    names, classes = rows.ravel().tolist(), top.ravel().tolist()
    return len(set(zip(names, classes, strict=True))) == len(set(names)) == len(set(classes))
