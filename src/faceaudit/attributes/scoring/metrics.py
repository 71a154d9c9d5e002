"""Inferred values against true ones. A true value of −1 is unknown."""

import numpy as np

from faceaudit.results.findings import Interval, ValueScore
from faceaudit.results.intervals import balanced_leakage


def confusion(scores: np.ndarray, truth: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Counts of shape (true value, inferred value) from scores of shape (values, classes).

    Only the values that are `present` among the people can be inferred: an attacker may know as much,
    and answers wasted on the others would hide a leak.
    """
    values = len(scores)
    inferred = np.where(present[:, None], scores, -np.inf).argmax(axis=0)
    return np.bincount((truth * values + inferred)[truth >= 0], minlength=values**2).reshape(values, values)


def balanced_accuracy(counts: np.ndarray) -> float:
    people = counts.sum(axis=1)
    return float(np.mean(counts.diagonal()[people > 0] / people[people > 0]))


def leakage(counts: np.ndarray, attacks: int) -> Interval:
    people = counts.sum(axis=1)
    return balanced_leakage(
        counts.diagonal()[people > 0], people[people > 0], 1 / np.count_nonzero(people), attacks
    )


def value_scores(counts: np.ndarray, values: list[str]) -> list[ValueScore]:
    hits, people, inferred = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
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
