"""How well readings order people or pictures by their values: the area under the ROC curve."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

SIGNIFICANT = 2.6  # standard errors
type Pair = tuple[int, int]


@dataclass(frozen=True)
class Area:
    """With its standard error if the values were random."""

    value: float
    error: float

    def reaches(self, least: float) -> bool:
        return self.value >= max(least, 0.5 + SIGNIFICANT * self.error)

    @property
    def reversed(self) -> bool:
        return self.value < 0.5 - SIGNIFICANT * self.error


def areas(readings: np.ndarray, truth: np.ndarray) -> dict[Pair, Area]:
    """For each two values, from `readings` (people, values).

    Order alone counts, so it does not matter that real photos look unlike the edits that a reader learnt from.
    """
    found = {}
    for a, b in combinations(np.unique(truth[truth >= 0]).tolist(), 2):
        lean = readings[:, a] - readings[:, b]
        first, second = lean[truth == a], np.sort(lean[truth == b])
        below = np.searchsorted(second, first, "left") + np.searchsorted(second, first, "right")
        error = np.sqrt((len(first) + len(second) + 1) / (12 * len(first) * len(second)))
        found[a, b] = Area(float(below.mean() / 2 / len(second)), float(error))
    return found


def held_out_areas(readings: np.ndarray) -> dict[Pair, Area]:
    """Of an attack set's own pictures: `readings` has shape (values, tuples, values)."""
    values, tuples, _ = readings.shape
    return areas(readings.reshape(-1, values), np.arange(values).repeat(tuples))


def pooled(pairs: dict[Pair, Area]) -> Area:
    values, errors = np.array([(area.value, area.error) for area in pairs.values()]).T
    return Area(float(np.average(values, weights=errors**-2)), float(np.sum(errors**-2) ** -0.5))
