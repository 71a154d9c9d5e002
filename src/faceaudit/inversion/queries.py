"""Attacks that need only answers. Each gives a code of the prior for every class asked: (classes, components)."""

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import ridge, standardised

type Reading = Callable[[np.ndarray], np.ndarray]
_LENGTH = 0.4  # of a code, against a real face's: what is not known stays at the mean
_PENALTY = 0.1  # against the variance of an average feature
_PROBES, _NOISE = 1200, 0.3
_ROUNDS, _STEP = 3, 0.7
_ANCHORS = 1024  # classes whose scores stand for all


def resemblance(logits: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """How much each stranger counts for each class, shape (classes, strangers), from (strangers, all classes)."""
    scores = standardised(logits)[:, classes].T
    return softmax(scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-9), axis=1)


def blend(weights: np.ndarray, codes: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """The weighted mean of the strangers, with the fine detail that averaging fades brought up again."""
    return _sized(weights @ codes / np.sqrt(spread))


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


def probes(embeddings: np.ndarray, codes: np.ndarray, spread: np.ndarray, seed: int) -> np.ndarray:
    """Codes like those that regression will give. They teach it more than photos, which also differ in pose."""
    rng = np.random.default_rng(seed)
    detail = np.sqrt(np.median(spread) / spread)
    chosen = embeddings[rng.permutation(len(embeddings))[:_PROBES]]
    drawn = _sized(regression(embeddings, codes, chosen) * detail)
    return drawn + _NOISE * detail * rng.normal(size=drawn.shape)


def regression(
    embeddings: np.ndarray, codes: np.ndarray, templates: np.ndarray, ask: Reading | None = None
) -> np.ndarray:
    """Ridge regression from some pictures' embeddings to their codes, read at the templates.

    `ask` gives the embeddings of codes. With it, what a picture lacks of its template is added while that helps.
    """
    goals, centre = unit(templates), unit(embeddings).mean(axis=0)
    known = unit(embeddings) - centre
    weights = ridge(known, codes, _PENALTY * float(np.square(known).sum(axis=0).mean()) + 1e-9)
    best = _sized((goals - centre) @ weights)
    if ask is None:
        return best
    missing, step = goals - unit(ask(best)), np.full((len(goals), 1), _STEP)
    for _ in range(_ROUNDS):
        tried = best + step * (missing @ weights)
        left = goals - unit(ask(tried))
        nearer = np.linalg.norm(left, axis=1) < np.linalg.norm(missing, axis=1)
        best[nearer], missing[nearer] = tried[nearer], left[nearer]
        step[~nearer] /= 2
    return best


def _sized(codes: np.ndarray) -> np.ndarray:
    return unit(codes) * _LENGTH * codes.shape[1] ** 0.5
