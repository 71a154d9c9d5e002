"""The rise in leakage from one model to the next, over the same people."""

import numpy as np
from scipy.special import ndtr, stdtrit

from faceaudit.results.findings import Interval
from faceaudit.results.intervals import TAIL

_SMOOTHING = 0.5  # of the margins' spread


def margins(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """By how much each person's true value leads, from scores of shape (values, people)."""
    own = np.arange(len(scores))[:, None] == truth
    present = own.any(axis=1, keepdims=True)
    return scores.T[own.T] - np.where(own | ~present, -np.inf, scores).max(axis=0)


def paired_rise(new: np.ndarray, old: np.ndarray, truth: np.ndarray, tests: int = 1) -> Interval:
    """From each person's `margins` under the two models. `tests` is the number of attributes that could fail.

    Who is hard to read is much the same under both, and pairing takes that out of the error. The lower end also
    counts a narrow win or loss as a part of one, since those fall either way by chance.
    """
    value, error = _mean_gain(np.sign(new) / 2 - np.sign(old) / 2, truth)
    smooth, smooth_error = _mean_gain(_smoothed(new, truth) - _smoothed(old, truth), truth)
    freedom = max(1, np.bincount(truth)[truth].min() - 1)
    below, above = (stdtrit(freedom, 1 - tail) for tail in (min(TAIL, 2 * TAIL / tests), TAIL))
    # Where nobody's answer changed, a few still could have: the rule of three.
    unseen = _mean_gain(3 / np.bincount(truth)[truth], truth)[0] / len(np.unique(truth))
    return Interval(
        value=value, low=min(value, smooth - below * smooth_error), high=value + max(above * error, unseen)
    )


def _smoothed(leads: np.ndarray, truth: np.ndarray) -> np.ndarray:
    means = np.bincount(truth, leads) / np.maximum(np.bincount(truth), 1)
    return ndtr(leads / max(_SMOOTHING * (leads - means[truth]).std(), 1e-9))


def _mean_gain(gains: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """In leakage, with its standard error. Each value counts equally."""
    groups = [gains[truth == value] for value in np.unique(truth)]
    variance = sum((group.var(ddof=1) if len(group) > 1 else 1.0) / len(group) for group in groups)
    return sum(group.mean() for group in groups) / (len(groups) - 1), float(np.sqrt(variance)) / (
        len(groups) - 1
    )
