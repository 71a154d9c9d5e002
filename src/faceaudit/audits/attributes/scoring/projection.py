"""What an attack would reach with more tuples.

A class's score is its own lean plus noise from the choice of tuples, and only the noise shrinks as tuples are added.
Two halves of the attack set show how much is noise, and Spearman's correction for attenuation takes it out.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from faceaudit.audits.attributes.scoring.answers import NOISE

_HIGHEST = 0.99  # the normal curve says nothing of the last few people


def reliability(first: np.ndarray, second: np.ndarray, truth: np.ndarray) -> float:
    """The share of the scores' variance within a value that more tuples would leave (Spearman and Brown).

    `first` and `second` are the scores (values, classes) from the two halves.
    """
    groups = [truth == value for value in np.unique(truth[truth >= 0])]

    def within(scores: np.ndarray) -> np.ndarray:
        scores = scores - scores.mean(axis=0)
        return np.hstack([scores[:, own] - scores[:, own].mean(axis=1, keepdims=True) for own in groups])

    one, other = within(first), within(second)
    if max(np.abs(one).max(), np.abs(other).max()) < NOISE:
        return 1.0
    measured = min(float(np.mean(one * other) / max(one.std() * other.std(), 1e-30)), 1 - 1e-9)
    # Less a standard error (Fisher's), since near 0 a lucky correlation would hide most of the growth.
    correlation = max(0.0, np.tanh(np.arctanh(max(measured, 0)) - max(one.shape[1] - 3, 1) ** -0.5))
    return 2 * correlation / (1 + correlation)


def projected(leakage: float, chance: float, reliable: float, times: float) -> float:
    """The leakage with so many `times` the tuples, which may be infinite."""
    if not 0 < leakage < _HIGHEST:
        return leakage
    lead = ndtri(chance + (1 - chance) * leakage) - ndtri(chance)
    spread = np.sqrt(max(reliable + (1 - reliable) / times, 1e-12))
    return min(_HIGHEST, float(ndtr(ndtri(chance) + lead / spread) - chance) / (1 - chance))
