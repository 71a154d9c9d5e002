"""From each trial's features to the members found, with weights and thresholds that were fitted to other people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from faceaudit.audits.membership.detail import FOLDS, LEADING_RATES, Found, Group, strangers_needed
from faceaudit.results.findings import Interval
from faceaudit.results.intervals import balanced_leakage, mean_rate_bounds

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)
LEAST_PEOPLE = 10  # on each side, and in a group
_ATTACKS = 8  # the lower end allows for this many, whatever their number
_GROUPS = 64  # and for this many groups over all attacks
_RIDGE = 2.0
# Each fold helps to fit the others, so with no leak the figure varies this much more than independent trials would.
_DESIGN_EFFECT = 1.6


@dataclass(frozen=True, eq=False)
class Trials:
    """Each asks of a few photos of one person whether they are in the model."""

    photos: np.ndarray  # (trials, photos in each): rows of the model's answers
    person: np.ndarray
    member: np.ndarray
    reference: np.ndarray | None = None  # the row of another photo of the person, which is in no trial, or −1

    @classmethod
    def of(cls, rows: np.ndarray, person: np.ndarray, member: np.ndarray, photos: int = 1) -> Self:
        """Everyone's rows, which are adjacent, in sets of so many. What is left over is dropped."""
        first = np.flatnonzero(np.diff(person[rows], prepend=-1))
        ends = [*first[1:], len(rows)]
        sets = [
            rows[i : i + photos]
            for a, b in zip(first, ends, strict=True)
            for i in range(a, b - photos + 1, photos)
        ]
        chosen = np.array(sets, int).reshape(-1, photos)
        return cls(chosen, person[chosen[:, 0]], member[chosen[:, 0]])

    @cached_property
    def weight(self) -> np.ndarray:
        """Everyone counts once on each side, however many photos they have."""
        side = 2 * self.person + self.member
        return 1 / np.bincount(side)[side]

    def people(self, among: np.ndarray) -> int:
        return len(np.unique(self.person[among]))

    def share(self, called: np.ndarray, among: np.ndarray) -> float:
        return float(np.average(called[among], weights=self.weight[among]))

    def folds(self, seed: int) -> np.ndarray:
        """By person, with members and strangers spread evenly."""
        people = np.random.default_rng(seed).permutation(np.unique(self.person))
        people = people[np.argsort(np.isin(people, self.person[self.member]), kind="stable")]
        fold = np.zeros(people.max() + 1, int)
        fold[people] = np.arange(len(people)) % FOLDS
        return fold[self.person]


@dataclass(frozen=True, eq=False)
class Calls:
    """What an attack that never saw a trial's person makes of it."""

    trials: Trials
    scores: np.ndarray  # over 0, it says "member"
    above: dict[float, np.ndarray]  # the threshold for each rate of false positives

    def leakage(self) -> Interval:
        """The share of members found, less the share of strangers taken for members."""
        trials, sides = self.trials, (self.trials.member, ~self.trials.member)
        people = np.array([trials.people(side) for side in sides]) / _DESIGN_EFFECT
        right = np.array([trials.share((self.scores > 0) == trials.member, side) for side in sides])
        measured = balanced_leakage(right * people, people, 0.5, _ATTACKS)
        # The sign was fitted, so a figure under 0 is bad luck, which must not narrow the way to a pass.
        short = max(-measured.value, 0)
        return Interval(value=measured.value + short, low=measured.low, high=min(measured.high + short, 1))

    def auc(self) -> float:
        member = self.trials.member
        strangers = np.sort(self.scores[~member])
        below = sum(np.searchsorted(strangers, self.scores, side) for side in ("left", "right"))
        return self.trials.share(below / (2 * len(strangers)), member)

    def found(self) -> list[Found]:
        trials, member = self.trials, self.trials.member
        return [
            Found(rate=rate, share=self._found(rate, member), false_positives=trials.share(called, ~member))
            for rate, called in self.above.items()
        ]

    def groups(self, groups: Mapping[str, np.ndarray]) -> list[Group]:
        """`groups` mark trials. Strangers have no groups, so every false positive is charged to each."""
        trials, rate, found = self.trials, LEADING_RATES[0], []
        for name, among in groups.items() if rate in self.above else ():
            if (people := trials.people(among := among & trials.member)) >= LEAST_PEOPLE:
                share = self._found(rate, among, _GROUPS)
                mistaken = (
                    trials.share(self.above[rate], ~trials.member) * trials.people(trials.member) / people
                )
                leakage = Interval(**{end: max(x - mistaken, 0) for end, x in share})
                found.append(Group(name=name, people=people, found=share.value, leakage=leakage))
        return found

    def _found(self, rate: float, among: np.ndarray, tests: int = _ATTACKS) -> Interval:
        people = np.array([self.trials.people(among)])
        value, low, high = mean_rate_bounds(
            self.trials.share(self.above[rate], among) * people, people, tests
        )
        return Interval(value=value, low=low, high=high)


# From features (trials, width), the side and the weight of each trial to the weights of the features.
type Fit = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def logistic(features: np.ndarray, member: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method."""
    fitted, penalty = np.zeros(features.shape[1]), _RIDGE * np.eye(features.shape[1])
    for _ in range(12):
        chance = expit(features @ fitted)
        curvature = features.T * (weight * chance * (1 - chance)) @ features + penalty
        fitted += np.linalg.solve(curvature, features.T @ (weight * (member - chance)) - _RIDGE * fitted)
    return fitted


def cross_fitted(features: np.ndarray, trials: Trials, seed: int, fit: Fit = logistic) -> Calls:
    """The sign is fitted too, so a feature that is reliably wrong counts as its opposite."""
    member, fold = trials.member, trials.folds(seed)
    features = features - features.mean(axis=0)
    features /= np.maximum(features.std(axis=0), 1e-6)
    features = np.column_stack([features, np.ones(len(features), features.dtype)])
    rates = [rate for rate in RATES if trials.people(~member) >= strangers_needed(rate)]
    scores, above = np.zeros(len(member)), np.zeros((len(rates), len(member)), bool)
    for held in (fold == one for one in range(FOLDS)):
        totals = np.bincount(member[~held], trials.weight[~held])
        balanced = trials.weight * totals.min() / totals[member.astype(int)]
        fitted = features @ fit(features[~held], member[~held], balanced[~held])
        # With this definition of a quantile, a new stranger exceeds it at the very rate.
        thresholds = np.quantile(fitted[~held & ~member], 1 - np.array(rates), method="weibull")
        scores[held], above[:, held] = fitted[held], fitted[held] > thresholds[:, None]
    return Calls(trials, scores, dict(zip(rates, above, strict=True)))
