"""Choosing how many dimensions a repair keeps, on photos that neither its fit nor its audit sees."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from faceaudit.defences.accuracy import accepts_lost, recognition
from faceaudit.defences.fitting import Fit
from faceaudit.models.transport import applied
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.matching import KERNEL_RIDGE, SHARPNESS, shares, standardised
from faceaudit.results.findings import Recognition, Setting

_SHARES = (1, 0.75, 0.625, 0.5625, 0.5, 0.4375, 0.375, 0.25)  # of the projection's width
_CLASSIFIER_SHARES = (1, 0.75, 0.5)  # its training photos are too easy to show what fewer would cost
_RANK1_LOST, _ACCEPTS_LOST = 0.0075, 0.02
_NOISE = 0.04  # in leakage: a gain under it is not worth dimensions
_OF_ERRORS = 0.1  # a model that errs often may lose this share of its errors on top
_MOST_PEOPLE, _ROUNDS = 2000, 3


def choose(
    practice: tuple[np.ndarray, np.ndarray],
    classes: tuple[np.ndarray, np.ndarray] | None,
    fit: Fit,
    width: int,
    rows: np.ndarray,
    values: Sequence[np.ndarray],
    truths: Sequence[np.ndarray],
) -> tuple[Setting, list[Setting]]:
    """The setting that leaks least among those that keep recognition, and all that were tried.

    `practice` and a classifier's `classes` are embeddings and whose they are.
    `rows` and `values` are those of the strangers who are kept for this, and `truths` the classes' values.
    """
    tried, allowed, before = [], [], _recognised(*practice)
    for dimensions in dict.fromkeys(
        max(2, round(width * x)) for x in (_CLASSIFIER_SHARES if classes else _SHARES)
    ):
        weights = fit.transport(dimensions)
        mapped = applied(weights, rows)
        if classes:
            templates = Gallery.enrol(applied(weights, classes[0]), classes[1]).templates
            leaks = [
                _of_classes(mapped, own, templates, truth) for own, truth in zip(values, truths, strict=True)
            ]
        else:
            leaks = [_of_each_other(mapped[own >= 0], own[own >= 0]) for own in values]
        after = _recognised(applied(weights, practice[0]), practice[1])
        tried.append(setting := Setting(dimensions=dimensions, leakage=max(leaks), rank1=after.rank1))
        slack = _OF_ERRORS * (1 - before.rank1)
        if (
            before.rank1 - after.rank1 <= _RANK1_LOST + slack
            and accepts_lost(before, after) <= _ACCEPTS_LOST + slack
        ):
            allowed.append(setting)
    least = min((setting.leakage for setting in allowed), default=0)
    return next((setting for setting in allowed if setting.leakage <= least + _NOISE), tried[0]), tried


def _recognised(embeddings: np.ndarray, people: np.ndarray) -> Recognition:
    """Each of a person's photos in turn, against the others."""
    kept = np.isin(people, np.flatnonzero(np.bincount(people) > 1)[:_MOST_PEOPLE])
    rows = unit(embeddings[kept])
    person = np.unique(people[kept], return_inverse=True)[1]
    sums = np.zeros((person.max() + 1, rows.shape[1]), np.float32)
    np.add.at(sums, person, rows)
    probes = np.concatenate([np.flatnonzero(person == one)[:_ROUNDS] for one in range(len(sums))])
    scores = rows[probes] @ unit(sums).T
    scores[np.arange(len(probes)), person[probes]] = (
        rows[probes] * unit(sums[person[probes]] - rows[probes])
    ).sum(axis=1)
    return recognition(scores, person[probes], {})[0]


def _of_each_other(rows: np.ndarray, values: np.ndarray) -> float:
    """The kernel attack on each stranger by all the others. Ridge regression gives that in closed form."""
    counts = np.bincount(values)
    targets = np.eye(len(counts))[values] - counts / len(values)
    inverse = np.linalg.inv(np.square(rows @ rows.T) + KERNEL_RIDGE * np.eye(len(rows)))
    return _separation((targets - inverse @ targets / inverse.diagonal()[:, None]).T, values)


def _of_classes(rows: np.ndarray, values: np.ndarray, templates: np.ndarray, truth: np.ndarray) -> float:
    """How each class's nearest strangers lean."""
    weights = softmax(SHARPNESS * standardised(rows @ templates.T) * len(templates) ** 0.5, axis=1)
    leans = np.stack([weights[values == value].mean(axis=0) for value in np.unique(values[values >= 0])])
    return _separation(shares(leans)[:, truth >= 0], truth[truth >= 0]) if len(leans) > truth.max() else 1.0


def _separation(scores: np.ndarray, values: np.ndarray) -> float:
    """The leakage that scores of shape (values, people) allow, of either sign, from their areas under the ROC curve."""
    pairs = [(own[values == z], own[values != z]) for z, own in enumerate(scores)]
    areas = [np.mean(mine[:, None] > theirs) for mine, theirs in pairs if len(mine) and len(theirs)]
    return float(abs(2 * ndtr(ndtri(np.mean(areas)) / 2**0.5) - 1))
