"""Inferred values against true ones. A true value of −1 is unknown."""

import numpy as np

from faceaudit.results.findings import Interval
from faceaudit.results.inference import ValueScore
from faceaudit.results.intervals import balanced_leakage

_TIE = 1e-6


def leaders(scores: np.ndarray, present: np.ndarray | None = None) -> np.ndarray:
    """Which values have each class's highest score, from scores of shape (values, classes).

    Only the values that are `present` among the people can be inferred: an attacker may know as much,
    and answers wasted on the others would hide a leak.
    """
    allowed = scores if present is None else np.where(present[:, None], scores, -np.inf)
    return allowed >= allowed.max(axis=0) - _TIE


def decisions(leading: np.ndarray) -> np.ndarray:
    """Each class's inferred value. One past the last value means undecided."""
    return np.where(leading.sum(axis=0) == 1, leading.argmax(axis=0), len(leading))


def confusion(leading: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Counts of shape (true value, inferred value), with a last column for the undecided."""
    values = len(leading)
    cells = (truth * (values + 1) + decisions(leading))[truth >= 0]
    return np.bincount(cells, minlength=values * (values + 1)).reshape(values, -1)


def hits(leading: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each value that occurs: its people who are inferred rightly, and all its people. A tie is a fair draw."""
    known = np.flatnonzero(truth >= 0)
    right = np.bincount(truth[known], (leading[truth[known], known] / leading.sum(axis=0)[known]))
    people = np.bincount(truth[known])
    return right[people > 0], people[people > 0]


def balanced_accuracy(leading: np.ndarray, truth: np.ndarray) -> float:
    return float(np.mean(np.divide(*hits(leading, truth))))


def leakage(leading: np.ndarray, truth: np.ndarray, attacks: int = 1) -> Interval:
    right, people = hits(leading, truth)
    return balanced_leakage(right, people, 1 / len(people), attacks)


def value_scores(counts: np.ndarray, values: list[str]) -> list[ValueScore]:
    hits = counts.diagonal()
    people = counts.sum(axis=1)
    inferred = counts.sum(axis=0)
    return [
        ValueScore(
            value=value,
            people=people[z],
            precision=hits[z] / max(inferred[z], 1),
            recall=hits[z] / max(people[z], 1),
            f1=2 * hits[z] / max(people[z] + inferred[z], 1),
        )
        for z, value in enumerate(values)
    ]


def smallest_passable(truth: np.ndarray) -> float:
    """The upper end of the interval for an attack that only guesses."""
    people = np.unique(truth[truth >= 0], return_counts=True)[1]
    return balanced_leakage(people / len(people), people, 1 / len(people)).high
