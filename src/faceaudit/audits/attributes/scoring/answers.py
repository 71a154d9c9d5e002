"""What the model answered to every attack picture, and which of those answers an attack may use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array

from faceaudit.recognition.matching import SHARPNESS
from faceaudit.results.access import Access

if TYPE_CHECKING:
    from faceaudit.targets.outputs import Matches


# Scores that differ by no more are rounding error, which scaling them up would turn into guesses.
NOISE = 1e-4
# Classes that stand in for all of them wherever an exact method would cost classes².
ANCHORS = 512


class Answers:
    """Logits of shape (pictures, classes). Each picture's statistics are taken once, so that an attack
    can then score any few classes by themselves."""

    def __init__(
        self,
        logits: np.ndarray,
        vectors: tuple[np.ndarray, np.ndarray] | None = None,
        matches: Matches | None = None,
    ) -> None:
        """`vectors` are the pictures' embeddings and the classes' templates, of length 1, where there are such."""
        self.logits = logits
        self.vectors = vectors
        self.matches = matches
        self._remembered: dict[tuple[object, ...], Any] = {}
        self.classes = logits.shape[1]
        self.anchors = np.sort(np.random.default_rng(0).permutation(self.classes)[:ANCHORS])
        self._mean = np.array([row.mean() for row in logits])[:, None]
        self._spread = np.array([max(row.std(), np.float32(1e-30)) for row in logits])[:, None]
        self._gathered: dict[bytes, np.ndarray] = {}
        self._tops: dict[int, csr_array] = {}

    def raw(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """A copy, of shape (*rows.shape, classes). `classes` is sorted."""
        if classes[-1] - classes[0] + 1 == len(classes):
            return self.logits[rows, classes[0] : classes[-1] + 1]
        # The same two scattered samples are asked for again and again, and gathering them is slow.
        if (key := classes.tobytes()) not in self._gathered:
            self._gathered[key] = self.logits.take(classes, axis=1)
        return self._gathered[key][rows]

    def standardised(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Each picture's logits at mean 0 and spread 1, which is the same for its log-probabilities."""
        copied = self.raw(rows, classes)
        copied -= self._mean[rows]
        copied /= self._spread[rows]
        return copied

    def log_probabilities(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return self.raw(rows, classes) - self._log_total[rows]

    def resemblance(self, rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """A softmax over all classes of the standardised logits, never quite 0."""
        exponent = self.standardised(rows, classes)
        exponent *= SHARPNESS
        exponent -= self._sharpened_total[rows]
        return np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)

    def remembered[Product](self, work: Callable[..., Product], queries: Queries, *rest: Any) -> Product:
        """`work(self, queries, *rest)`, once. Attacks build on each other, and run at several levels of access."""
        arrays = (queries.own, queries.everything, *rest)
        key = (work, queries.own.shape, *(x.tobytes() if isinstance(x, np.ndarray) else x for x in arrays))
        if key not in self._remembered:
            self._remembered[key] = work(self, queries, *rest)
        return self._remembered[key]

    def named(self, access: Access) -> csr_array:
        """The classes that each answer names at a restricted level, with their weights: (pictures, classes)."""
        if access.threshold is None or self.matches is None:
            return self.top(access.classes or self.classes)
        rows = np.flatnonzero(self.matches.scores >= access.threshold)
        return csr_array((np.ones(len(rows)), (rows, self.matches.classes[rows])), self.logits.shape)

    def top(self, k: int) -> csr_array:
        """The probabilities of each picture's `k` most likely classes: sparse, (pictures, classes).

        A class that has a row's lowest score is not named, since that is how a service fills in the rest.
        """
        if k not in self._tops:
            kept = min(k, self.classes)
            best = np.array([np.argpartition(-row, kept - 1)[:kept] for row in self.logits])
            rows = np.arange(len(best))[:, None].repeat(kept, axis=1)
            scores = self.logits[rows, best]
            named = scores > self.logits.min(axis=1, keepdims=True)
            chances = np.exp(np.maximum(scores - self._log_total, -60))
            self._tops[k] = csr_array((chances[named], (rows[named], best[named])), self.logits.shape)
        return self._tops[k]

    @cached_property
    def _log_total(self) -> np.ndarray:
        return np.array([_log_sum_exp(row) for row in self.logits])[:, None]

    @cached_property
    def _sharpened_total(self) -> np.ndarray:
        each = zip(self.logits, self._mean, self._spread, strict=True)
        return np.array([[_log_sum_exp(SHARPNESS * (row - mean) / spread)] for row, mean, spread in each])


def _log_sum_exp(row: np.ndarray) -> np.floating:
    return row.max() + np.log(np.exp(np.maximum(row - row.max(), -60)).sum())


@dataclass(frozen=True)
class Queries:
    """Rows of `Answers`, each array of shape (values, tuples)."""

    own: np.ndarray
    others: tuple[np.ndarray, ...] = ()  # the run's attack sets for other attributes
    pixel_scores: np.ndarray | None = None  # (pictures, values): each one's value as its pixels suggest it

    @property
    def everything(self) -> np.ndarray:
        """All rows, flat, with `own` first."""
        return np.concatenate([rows.ravel() for rows in (self.own, *self.others)])

    def capped(self, most: int | None) -> Queries:
        """At most so many pictures, spent on this attribute's first."""
        if most is None:
            return self
        sets = []
        for rows in (self.own, *self.others):
            sets.append(rows[:, : most // len(rows)])
            most -= sets[-1].size
        return replace(self, own=sets[0], others=tuple(sets[1:]))

    def part(self, start: float, stop: float) -> Queries:
        """The same stretch of every set, as shares of its tuples."""

        def cut(rows: np.ndarray) -> np.ndarray:
            return rows[:, round(start * rows.shape[1]) : round(stop * rows.shape[1])]

        return replace(self, own=cut(self.own), others=tuple(map(cut, self.others)))


# Gives a score of shape (values, classes) for the classes asked. The highest is the inferred value.
type Scorer = Callable[[Answers, Queries, np.ndarray], np.ndarray]
