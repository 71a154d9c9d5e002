"""Attacks that need only answers. Each gives a code of the prior for every class asked: (classes, components)."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import ridge, standardised

type Reading = Callable[[np.ndarray], np.ndarray]
_LENGTH = 0.4  # of a blend's code, against a real face's: what is not known stays at the mean
_PENALTY = 0.3  # against the variance of an average feature
_BOLDNESS = 2.0  # regression draws every face toward the mean
_ROUNDS = 4
_ANCHORS = 1024  # classes whose scores stand for all


def resemblance(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How much each stranger counts for each class, shape (classes, strangers), from (strangers, all classes)."""
    scores = standardised(logits)[:, classes].T
    return softmax(scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-9), axis=1)


def blend(weights: np.ndarray, codes: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The weighted mean of the strangers, with the fine detail that averaging fades brought up again."""
    return unit(weights @ codes / np.sqrt(spread)) * _LENGTH * len(spread) ** 0.5


def as_templates(logits: np.ndarray, classes: np.ndarray) -> tuple[Reading, np.ndarray]:
    """Scores are products of embeddings and templates, so a singular value decomposition gives both back.

    Returned are the function from scores to embeddings, and the templates of `classes`.
    """
    anchors = np.arange(0, logits.shape[1], logits.shape[1] // _ANCHORS + 1)

    def relative(scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return scores[:, columns] - scores[:, anchors].mean(axis=1, keepdims=True)

    centre = (known := relative(logits, anchors)).mean(axis=0)
    left, lengths, axes = np.linalg.svd(known - centre, full_matrices=False)
    scale = np.sqrt(lengths) / (lengths + 0.02 * lengths[0] + 1e-9)
    templates = relative(logits, classes).T @ left * scale
    return lambda scores: (relative(scores, anchors) - centre) @ axes.T * scale, templates


def regression(
    embeddings: np.ndarray, codes: np.ndarray, templates: np.ndarray, ask: Reading | None
) -> np.ndarray:
    """Ridge regression from the strangers' embeddings to their codes, read at the templates.

    `ask` gives the embeddings of codes. With it, what each picture still lacks of its template is added in rounds.
    """
    centre = unit(embeddings).mean(axis=0)
    known, goals = unit(embeddings) - centre, unit(templates) - centre
    weights = ridge(known, codes, _PENALTY * float(np.square(known).sum(axis=0).mean()) + 1e-9)
    found = _BOLDNESS * goals @ weights
    for _ in range(_ROUNDS if ask else 0):
        assert ask
        found = found + (goals - unit(ask(found)) + centre) @ weights
    return found
