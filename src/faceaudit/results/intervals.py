"""From counts of people to a leakage with its 95% interval.

Each rate gets Clopper and Pearson's exact bounds. A mean of independent rates combines their distances to
those bounds in quadrature (Zou and Donner's method of variance estimates recovery).

When the worst of several attacks decides, the lower end is widened by Bonferroni's rule: one of them may
have been lucky. The upper end needs no widening, since a pass needs every attack's upper end under the limit.
"""

import numpy as np
from scipy.special import betaincinv

from faceaudit.results.findings import Interval

TAIL = 0.025
_FEW = 10


def rate_bounds(hits: np.ndarray, people: np.ndarray, attacks: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Exact bounds on each rate `hits / people`. Counts may be fractions."""
    misses = people - hits
    low = np.where(hits > 0, betaincinv(np.maximum(hits, 1e-9), misses + 1, TAIL / attacks), 0.0)
    high = np.where(misses > 0, betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - TAIL), 1.0)
    return low, high


def mean_rate_bounds(hits: np.ndarray, people: np.ndarray, attacks: int = 1) -> np.ndarray:
    """The mean of the rates along the last axis and its bounds: shape (..., groups) to (3, ...)."""
    rates = hits / people
    low, high = rate_bounds(hits, people, attacks)
    mean, groups = rates.mean(axis=-1), rates.shape[-1]
    # In quadrature, the long reach of a handful of people would swallow the other groups' error.
    few = people < _FEW
    below = np.linalg.norm((rates - low) * ~few, axis=-1) + np.linalg.norm((rates - low) * few, axis=-1)
    above = np.linalg.norm(high - rates, axis=-1)
    return np.stack([mean, mean - below / groups, mean + above / groups])


def balanced_leakage(hits: np.ndarray, people: np.ndarray, chance: float, attacks: int = 1) -> Interval:
    """The leakage of a balanced accuracy. `hits` and `people` count classes per true value."""
    value, low, high = (mean_rate_bounds(hits, people, attacks) - chance) / (1 - chance)
    return Interval(value=value, low=low, high=high)


def clustered_leakage(hits: np.ndarray, person: np.ndarray, chance: float, attacks: int = 1) -> Interval:
    """The leakage of a rate over photos. `hits` (0 to 1) and `person` have one entry per photo.

    One person's photos are taken to succeed or fail together, the worst case, so the sample size is
    Kish's effective number of people.
    """
    photos = np.unique(person, return_counts=True)[1]
    people = np.array([photos.sum() ** 2 / np.square(photos).sum()])
    return balanced_leakage(float(np.mean(hits)) * people, people, chance, attacks)
