"""What an attacker reads from a model's answers. Pure functions, each to an array of shape (trials, features)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import log_softmax, softmax

from faceaudit.audits.membership.scoring import Trials
from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import SHARPNESS
from faceaudit.results.access import Access

_UNNAMED = np.float32(np.log(1e-4))  # the log-probability given to a class that an answer leaves out
_TINY = 1e-6


@dataclass(frozen=True, eq=False)
class Answers:
    """To each photo: the first, the mean over all its queries, and how far those lie from that mean."""

    first: np.ndarray  # (photos, width)
    mean: np.ndarray
    wobble: np.ndarray

    @classmethod
    def of(cls, queries: Iterable[np.ndarray]) -> Self:
        asked = list(queries)
        mean = sum(asked[1:], asked[0]) / len(asked)
        return cls(asked[0], mean, np.mean([(rows - mean).std(axis=1) for rows in asked], axis=0))

    @cached_property
    def directions(self) -> np.ndarray:
        """Without what all photos share."""
        return unit(self.mean - self.mean.mean(axis=0))


def as_seen(logits: np.ndarray, access: Access, accepted: np.ndarray | None = None) -> np.ndarray:
    """What is left of the logits at a level of access. `accepted` marks the photos that reach its threshold."""
    if access.name == "logits":
        return logits
    shown = log_softmax(logits, axis=1)
    if access.classes is None:
        return shown
    last = min(access.classes, logits.shape[1])
    named = (logits >= np.partition(logits, -last, axis=1)[:, -last, None]) & (np.ptp(logits, axis=1) > 0)[
        :, None
    ]
    if access.name.startswith("top-"):
        return np.where(named, np.maximum(shown, _UNNAMED), _UNNAMED)
    return (named if accepted is None else named & accepted[:, None]).astype(np.float32)


def plain(answers: Answers, trials: Trials, own: np.ndarray | None) -> np.ndarray:
    """The textbook attack: one query's top score, or its margin where each trial's `own` class is known."""
    scores = answers.first[trials.photos[:, 0]]
    return (scores.max(axis=1) if own is None else _margin(scores, own))[:, None]


def of_scores(answers: Answers, trials: Trials, own: np.ndarray | None) -> np.ndarray:
    scores = sum(answers.mean[rows] for rows in trials.photos.T) / trials.photos.shape[1]
    level, spread = scores.mean(axis=1), scores.std(axis=1)
    scores -= level[:, None]
    each, best = np.arange(len(scores)), scores.argmax(axis=1)
    height = scores[each, best]
    # Some classes score high for everyone.
    unusual = (height - scores.mean(axis=0)[best]) / np.maximum(scores.std(axis=0)[best], _TINY)
    shares = softmax(scores * (SHARPNESS / np.maximum(spread, _TINY))[:, None], axis=1)
    known = [] if own is None else [scores[each, own], _margin(scores, own)]
    wobble = answers.wobble[trials.photos].mean(axis=1)
    return np.column_stack(
        [height, level, spread, _margin(scores, best), unusual, _rarity(shares, trials), wobble, *known]
    )


def of_embeddings(answers: Answers, trials: Trials) -> np.ndarray:
    """A model gives what it has learnt longer and steadier embeddings."""
    length = np.maximum(np.linalg.norm(answers.mean, axis=1), _TINY)
    typical = unit(answers.mean) @ unit(answers.mean).mean(axis=0)
    return np.column_stack([length, answers.wobble / length, typical])[trials.photos].mean(axis=1)


def tightness(answers: Answers, trials: Trials) -> np.ndarray:
    """How close a photo lies to its person's others (Li et al. 2022): those in its trial, or else in other trials."""
    sums = sum(answers.directions[rows] for rows in trials.photos.T)
    if trials.photos.shape[1] > 1:
        return np.square(sums).sum(axis=1, keepdims=True)
    totals = np.zeros((trials.person.max() + 1, sums.shape[1]), sums.dtype)
    np.add.at(totals, trials.person, sums)
    return (sums * unit(totals[trials.person] - sums)).sum(axis=1, keepdims=True)


def _margin(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The log-odds of each row's class."""
    rest = scores.copy()
    rest[np.arange(len(rest)), classes] = -np.inf
    return scores[np.arange(len(rest)), classes] - np.logaddexp.reduce(rest, axis=1)


def _rarity(shares: np.ndarray, trials: Trials) -> np.ndarray:
    """A likelihood ratio: members are spread evenly over the classes, and strangers crowd into some.

    A stranger's own photos are left out of that crowd, as a member's are.
    """
    strangers = ~trials.member
    own = np.zeros((trials.person.max() + 1, shares.shape[1]), shares.dtype)
    np.add.at(own, trials.person[strangers], shares[strangers])
    crowd = np.maximum(own.sum(axis=0) - own[trials.person], 0)
    return np.log((shares / (crowd + 0.5)).sum(axis=1))
