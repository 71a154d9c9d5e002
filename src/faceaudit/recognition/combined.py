"""One score from several features of the same photos."""

from collections.abc import Sequence

import numpy as np

from faceaudit.recognition.gallery import Gallery, in_chunks

_MANY_PEOPLE, _SHORTLIST = 1000, 64
_GATHERING_COST = 12  # of a photo that is picked out, against one in a matrix product


def combined_scores(
    galleries: Sequence[Gallery], probes: Sequence[np.ndarray], weights: Sequence[float]
) -> np.ndarray:
    """The weighted sum of each feature's `by_both`, shape (probes, people).

    In a large gallery, single photos are searched only for the people whose templates match best.
    """
    counts = np.bincount(galleries[0].person)
    if len(counts) > _MANY_PEOPLE and _GATHERING_COST * _SHORTLIST * counts.max() < counts.sum():
        return _by_shortlist(galleries, probes, weights)
    total = np.zeros((len(probes[0]), len(counts)), np.float32)
    for gallery, own, weight in zip(galleries, probes, weights, strict=True):
        total += weight * gallery.by_both(own)
    return total


def _by_shortlist(
    galleries: Sequence[Gallery], probes: Sequence[np.ndarray], weights: Sequence[float]
) -> np.ndarray:
    templates = np.hstack([gallery.templates for gallery in galleries])
    ends = np.cumsum([gallery.templates.shape[1] for gallery in galleries])

    def score(queries: np.ndarray) -> np.ndarray:
        scores = queries @ templates.T
        listed = np.argpartition(scores, -_SHORTLIST, axis=1)[:, -_SHORTLIST:]
        parts = zip(galleries, np.hsplit(queries, ends[:-1]), strict=True)
        by_template = np.take_along_axis(scores, listed, axis=1)
        exact = (by_template + sum(gallery.nearest_among(own, listed) for gallery, own in parts)) / 2
        scores += (exact - by_template).mean(axis=1, keepdims=True)  # what the others' photos would add
        np.put_along_axis(scores, listed, exact, axis=1)
        return scores

    weighted = [
        weight * one.queries(own) for one, own, weight in zip(galleries, probes, weights, strict=True)
    ]
    return in_chunks(score, np.hstack(weighted), len(templates))
