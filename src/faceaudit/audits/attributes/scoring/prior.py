"""An attacker who knows how common each value is need not trust the scores' own threshold."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import NOISE

_SHARPNESS = 2.5  # per standard deviation of the scores
_SHARPER, _APART = 4, 0.2  # times, where the groups' own variance is under this share of the whole
_ROUNDS = 60
_MOST_CLASSES = 2000


def with_prior(scores: np.ndarray, prior: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Log-likelihoods of shape (values, classes), from scores of that shape.

    Each value gets the offset at which the posteriors of the classes `among` average to the prior (Sinkhorn's
    iteration). Taking the prior out again suits balanced accuracy, where a rare value counts as much as a common one.
    """
    scores = scores - scores.mean(axis=0)
    known = scores[:, among[:: len(among) // _MOST_CLASSES + 1]]
    if (spread := np.sqrt(known.var(axis=1).mean())) < NOISE:
        return scores
    wanted = np.log(np.maximum(prior, 1e-6))[:, None]
    sharpness = _SHARPNESS / spread
    offsets = _offsets(sharpness * known, wanted)
    groups = (sharpness * known + offsets).argmax(axis=0)
    if (
        sum(known[:, groups == z].var(axis=1).mean() * np.mean(groups == z) for z in np.unique(groups))
        < _APART * spread**2
    ):
        sharpness *= _SHARPER
        offsets = _offsets(sharpness * known, wanted)
    return sharpness * scores + offsets - wanted


def _offsets(scores: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    offsets = wanted - scores.mean(axis=1, keepdims=True)
    for _ in range(_ROUNDS):
        odds = np.exp(scores + offsets - (scores + offsets).max(axis=0))
        offsets += (step := wanted - np.log((odds / odds.sum(axis=0)).mean(axis=1, keepdims=True) + 1e-300))
        if np.abs(step).max() < 0.003:
            break
    return offsets
