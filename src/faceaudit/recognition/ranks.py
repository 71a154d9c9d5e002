"""From an attacker's scores to how often it names people. A tie counts as a fair draw among the tied."""

from dataclasses import dataclass

import numpy as np

from faceaudit.results.findings import Interval, Point
from faceaudit.results.intervals import clustered_leakage

_TIE = 1e-5  # scores lie from −1 to 1, and equal rows can round apart in a matrix product


@dataclass(frozen=True)
class Ranks:
    """Where each probe's true person stands among the `people`. Arrays have one entry per probe."""

    people: int
    person: np.ndarray
    ahead: np.ndarray  # others with a higher score
    tied: np.ndarray  # others with the same score
    margin: np.ndarray  # the true person's score less the best other one

    @classmethod
    def of(cls, scores: np.ndarray, person: np.ndarray) -> Ranks:
        """`scores` has shape (probes, people)."""
        if not np.isfinite(scores).all():
            raise FloatingPointError("an attacker gave scores that are not numbers")
        rows = np.arange(len(person))
        gaps = scores - scores[rows, person][:, None]
        gaps[rows, person] = -np.inf
        ahead = (gaps > _TIE).sum(axis=1)
        tied = (np.abs(gaps) <= _TIE).sum(axis=1)
        return cls(scores.shape[1], person, ahead, tied, -gaps.max(axis=1))

    def among_probes(self, chosen: np.ndarray) -> Ranks:
        return Ranks(
            self.people, self.person[chosen], self.ahead[chosen], self.tied[chosen], self.margin[chosen]
        )

    def leakage(self, attacks: int = 1) -> Interval:
        return clustered_leakage(self.hits(), self.person, 1 / self.people, attacks)

    def hits(self, rank: int = 1) -> np.ndarray:
        """The chance that the true person is among the first `rank`."""
        return ((rank - self.ahead) / (self.tied + 1)).clip(0, 1)

    @property
    def accuracy(self) -> float:
        return float(self.hits().mean())

    def among(self, candidates: int) -> float:
        """The expected rank-1 rate with only this many candidates: the true person, and others at random."""
        # With r others ahead, none of them may be drawn; a tie makes each r in its range equally likely.
        others = np.arange(self.people - 1, 0, -1)
        wins = np.cumprod([1, *((others - (candidates - 1)) / others).clip(0)])
        total = np.cumsum([0, *wins])
        return float(((total[self.ahead + self.tied + 1] - total[self.ahead]) / (self.tied + 1)).mean())

    def by_rank(self) -> list[Point]:
        return [Point(x=rank, accuracy=self.hits(rank).mean()) for rank in _steps(1, min(self.people, 100))]

    def by_candidates(self) -> list[Point]:
        return [Point(x=count, accuracy=self.among(count)) for count in _steps(2, self.people)]


def _steps(first: int, last: int) -> list[int]:
    round_numbers = (digit * 10**power for power in range(7) for digit in (1, 2, 5))
    return [*(step for step in round_numbers if first <= step < last), last]
