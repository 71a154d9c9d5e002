"""Attacks on a model that reveals only its top classes, its label, or its sure matches."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.results.access import Access

# Under 1, so that the runners-up count for something beside a confident first place.
TEMPER = 0.4
SPREAD_WEIGHT = 0.6
PIXELS_WEIGHT = 0.3


def count(answers: Answers, queries: Queries, classes: np.ndarray, access: Access) -> np.ndarray:
    """How often, and how confidently, each value's pictures were answered with each class."""
    values, tuples = queries.own.shape
    return _votes(answers, queries.own.ravel(), np.eye(values).repeat(tuples, axis=0), access)[:, classes]


def joint_count(answers: Answers, queries: Queries, classes: np.ndarray, access: Access) -> np.ndarray:
    """Adds the other attributes' pictures, by the value that their pixels suggest, and lets each class
    borrow from the classes that it is named together with."""
    values, tuples = queries.own.shape
    rows = queries.everything
    shown = (
        np.zeros((len(rows), values))
        if queries.pixel_scores is None
        else PIXELS_WEIGHT * queries.pixel_scores[rows]
    )
    shown[: queries.own.size] = np.eye(values).repeat(tuples, axis=0)
    votes = _votes(answers, rows, shown, access)
    if access.classes != 1:
        named = answers.named(access)[rows].power(TEMPER)
        per_picture = (named @ votes.T) / np.maximum(named.sum(axis=1), 1e-12)[:, None]
        borrowed = (named.T @ per_picture).T / np.maximum(named.sum(axis=0), 1e-12)
        votes = (1 - SPREAD_WEIGHT) * votes + SPREAD_WEIGHT * borrowed
    return votes[:, classes]


def _votes(answers: Answers, rows: np.ndarray, shown: np.ndarray, access: Access) -> np.ndarray:
    """Shape (values, classes), from the value `shown` by each row. A class never named scores 0 throughout."""
    named = answers.named(access)[rows]
    weights = named.power(TEMPER) if access.classes != 1 else named.sign()
    votes = (weights.T @ (shown - shown.mean(axis=1, keepdims=True))).T
    # One more answer of average weight, so that a single vote is not taken for certainty.
    return votes / (weights.sum(axis=0) + (weights.data.mean() if weights.nnz else 1))
