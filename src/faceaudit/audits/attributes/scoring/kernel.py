"""Kernel ridge regression from the attack pictures' embeddings to their values, read at each class's template.

Margin-trained embeddings hold an attribute at second order, which the squared cosine reads and a linear probe misses.
Logits are products of embeddings and templates, so a singular value decomposition gives both back, up to a rotation.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import solve
from scipy.special import softmax

from faceaudit.audits.attributes.scoring import posterior
from faceaudit.audits.attributes.scoring.answers import NOISE, Answers, Queries
from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import KERNEL_RIDGE

type Kernel = Callable[[np.ndarray], np.ndarray]  # of cosines
RANK = 128
_MOST_PICTURES = 6000  # the system to solve grows with their cube


def _squared(cosines: np.ndarray) -> np.ndarray:
    return cosines * cosines


def _gaussian(cosines: np.ndarray) -> np.ndarray:
    return np.exp(3 * (cosines - 1))


def of_templates(answers: Answers, queries: Queries, classes: np.ndarray, kernel: Kernel) -> np.ndarray:
    assert answers.vectors
    embeddings, templates = answers.vectors
    return read_at(embeddings[queries.own], templates[classes], kernel)


def of_scores(
    answers: Answers, queries: Queries, classes: np.ndarray, kernel: Kernel, centred: bool
) -> np.ndarray:
    left, lengths = answers.remembered(_factors, queries, centred)
    logits = answers.standardised(queries.everything, classes)
    templates = (logits - centred * logits.mean(axis=0)).T @ (left / np.sqrt(lengths))
    embeddings = (left * np.sqrt(lengths))[: queries.own.size]
    return read_at(unit(embeddings).reshape(*queries.own.shape, -1), unit(templates), kernel)


def read_at(embeddings: np.ndarray, templates: np.ndarray, kernel: Kernel = _squared) -> np.ndarray:
    """Scores of shape (values, classes), from rows of length 1: (values, tuples, width) and (classes, width)."""
    values = len(embeddings)
    rows = embeddings[:, : _MOST_PICTURES // values].reshape(-1, embeddings.shape[-1])
    targets = np.eye(values, dtype=np.float32).repeat(len(rows) // values, axis=0) - 1 / values
    gram = kernel(rows @ rows.T) + KERNEL_RIDGE * np.eye(len(rows), dtype=np.float32)
    scores = (kernel(templates @ rows.T) @ solve(gram, targets, assume_a="pos", check_finite=False)).T
    return scores * (np.ptp(scores, axis=0) > NOISE)


def _factors(answers: Answers, queries: Queries, centred: bool) -> tuple[np.ndarray, np.ndarray]:
    """The left singular vectors of the anchors' logits, and their singular values."""
    logits = answers.standardised(queries.everything, answers.anchors)
    logits -= centred * logits.mean(axis=0)
    wide = len(logits) < logits.shape[1]
    squares, axes = np.linalg.eigh((logits @ logits.T if wide else logits.T @ logits).astype(np.float64))
    kept = np.flatnonzero(squares >= 1e-5 * squares[-1])[-RANK * (1 + 3 * centred) :]
    lengths = np.sqrt(squares[kept].clip(1e-20))
    left = axes[:, kept] if wide else logits @ axes[:, kept] / lengths
    return left.astype(np.float32), lengths.astype(np.float32)


squared_of_templates = partial(of_templates, kernel=_squared)
gaussian_of_templates = partial(of_templates, kernel=_gaussian)
squared_of_scores = partial(of_scores, kernel=_squared, centred=True)
_gaussian_of_scores = partial(of_scores, kernel=_gaussian, centred=False)


def gaussian_of_scores(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    """Mixed with the scores of each class's look-alikes."""
    return posterior.smoothed(
        partial(answers.remembered, _gaussian_of_scores, queries), answers, queries, classes
    )


def self_trained(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    """The kernel and the posterior label the anchors together, and a regression among classes learns from that."""
    both = (classes, answers.anchors)
    by_resemblance = posterior.joint_posterior if queries.others else posterior.smoothed_posterior

    def scaled(own: np.ndarray, of_anchors: np.ndarray) -> np.ndarray:
        """Side by side, with the anchors' at a spread of 1."""
        joined = np.hstack([own, of_anchors])
        joined -= joined.mean(axis=0)
        spread = joined[:, len(classes) :].std()
        return joined / spread if spread > NOISE else 0 * joined

    summed = sum(
        scaled(*(answers.remembered(scorer, queries, some) for some in both))
        for scorer in (_gaussian_of_scores, by_resemblance)
    )
    first = scaled(*np.hsplit(summed, [len(classes)]))
    labels = softmax(3 * first[:, len(classes) :], axis=0) - 1 / len(first)
    across, among = (np.exp(2 * (posterior.likeness(answers, queries.everything, some) - 1)) for some in both)
    weights = solve(among + np.eye(len(among)), labels.T, assume_a="pos", check_finite=False)
    return (first + scaled((across @ weights).T, (among @ weights).T))[:, : len(classes)]
