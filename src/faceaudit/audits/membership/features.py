"""What an attacker reads from a model's answers. Pure functions, each to an array of shape (trials, features)."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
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
    others = _of_other_strangers(np.ones((len(scores), 1)), trials)[:, 0]
    usual, square = (_of_other_strangers(scores**power, trials)[each, best] / others for power in (1, 2))
    unusual = (height - usual) / np.sqrt(np.maximum(square - usual**2, 0) + 0.1 * np.mean(spread**2) + _TINY)
    # A likelihood ratio: members are spread evenly over the classes, and strangers crowd into some.
    shares = softmax(scores * (SHARPNESS / np.maximum(spread, _TINY))[:, None], axis=1)
    rarity = np.log((shares / (_of_other_strangers(shares, trials) + 0.5)).sum(axis=1))
    known = [] if own is None else [scores[each, own], _margin(scores, own)]
    if trials.reference is not None:  # a model that has memorised a photo may know it only as it is
        first = answers.first[trials.photos[:, 0]]
        known += [first.max(axis=1), _margin(first, best if own is None else own)]
    wobble = answers.wobble[trials.photos].mean(axis=1)
    return np.column_stack([height, level, spread, _margin(scores, best), unusual, rarity, wobble, *known])


def of_embeddings(answers: Answers, trials: Trials) -> np.ndarray:
    """A model gives what it has learnt longer and steadier embeddings."""
    length = np.maximum(np.linalg.norm(answers.mean, axis=1), _TINY)
    typical = unit(answers.mean) @ unit(answers.mean).mean(axis=0)
    return np.column_stack([length, answers.wobble / length, typical])[trials.photos].mean(axis=1)


def tightness(answers: Answers, trials: Trials) -> np.ndarray:
    """How close together a trial's photos lie (Li et al. 2022), with its reference photo if it has one."""
    sums = sum(answers.directions[rows] for rows in trials.photos.T)
    if trials.reference is not None:
        sums = sums + answers.directions[trials.reference] * (trials.reference >= 0)[:, None]
    return np.square(sums).sum(axis=1, keepdims=True)


def _margin(scores: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The log-odds of each row's class."""
    rest = scores.copy()
    rest[np.arange(len(rest)), classes] = -np.inf
    return scores[np.arange(len(rest)), classes] - np.logaddexp.reduce(rest, axis=1)


def _of_other_strangers(rows: np.ndarray, trials: Trials) -> np.ndarray:
    """For each trial, the sum over all strangers but its own person. Members' photos would give each other away."""
    strangers = np.flatnonzero(~trials.member)
    people = csr_array(
        (np.ones(len(strangers), rows.dtype), (trials.person[strangers], strangers)),
        (trials.person.max() + 1, len(rows)),
    )
    own = people @ rows
    return own.sum(axis=0) - own[trials.person]
