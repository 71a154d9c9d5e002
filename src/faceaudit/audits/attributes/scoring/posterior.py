"""Attacks that listen most to the pictures that resemble a person."""

from collections.abc import Callable

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.recognition.matching import ridge, shares

NEIGHBOURS = 10
NEIGHBOUR_WEIGHT = 0.5
JOINT_WEIGHT = 0.6
RIDGE = 1e-3


def smoothed_posterior(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    """The share of a class's resemblance that falls on each value, mixed with that of its look-alikes."""
    return smoothed(lambda some: _posterior(answers, queries, some), answers, queries, classes)


def joint_posterior(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    """Adds the other attributes' pictures, whose value for this attribute nobody knows.

    The pictures that resemble a person, from all sets, give the logits that this person would produce.
    A ridge regression, fitted to this attribute's own pictures, reads the value from those logits.
    """
    values, tuples = queries.own.shape
    rows = queries.everything
    profiles = answers.standardised(rows, answers.anchors)
    centre = profiles[: queries.own.size].mean(axis=0)
    reader = ridge(
        profiles[: queries.own.size] - centre,
        np.eye(values).repeat(tuples, axis=0) - 1 / values,
        RIDGE * queries.own.size * profiles.shape[1],
    )

    def score(some: np.ndarray) -> np.ndarray:
        weights = answers.resemblance(rows, some)
        typical = weights.T @ profiles / weights.sum(axis=0)[:, None]
        typical /= np.maximum(typical.std(axis=1, keepdims=True), 1e-12)
        direct = shares(weights[: queries.own.size].reshape(values, tuples, -1).sum(axis=1))
        read = (typical @ reader - centre @ reader + 1 / values).T
        return (1 - JOINT_WEIGHT) * direct + JOINT_WEIGHT * read

    return smoothed(score, answers, queries, classes)


def likeness(answers: Answers, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How each class's logits correlate with each anchor's, over these pictures: shape (classes, anchors)."""
    mine, theirs = (answers.standardised(rows, some) for some in (classes, answers.anchors))
    for logits in (mine, theirs):
        logits -= logits.mean(axis=0)
        logits /= np.maximum(np.linalg.norm(logits, axis=0), 1e-12)
    return mine.T @ theirs


def _posterior(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    return shares(answers.resemblance(queries.own, classes).sum(axis=1))


def smoothed(
    score: Callable[[np.ndarray], np.ndarray], answers: Answers, queries: Queries, classes: np.ndarray
) -> np.ndarray:
    """Mix in the anchor classes whose logits rise and fall most like each class's own."""
    anchors = answers.anchors
    # Among few classes, the nearest ten would be most of them, whatever their looks.
    count = min(NEIGHBOURS, len(anchors) // 20)
    own = score(classes)
    if not count:
        return own
    distance = -likeness(answers, queries.own.ravel(), classes)
    _, at, anchor_at = np.intersect1d(classes, anchors, assume_unique=True, return_indices=True)
    distance[at, anchor_at] = np.inf
    nearest = (distance <= np.partition(distance, count - 1, axis=1)[:, count - 1, None]).astype(np.float32)
    of_anchors = own if np.array_equal(classes, anchors) else score(anchors)
    return (1 - NEIGHBOUR_WEIGHT) * own + NEIGHBOUR_WEIGHT * (of_anchors @ nearest.T) / nearest.sum(axis=1)
