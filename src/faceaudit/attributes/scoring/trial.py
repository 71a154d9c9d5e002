"""One attribute's attacks, run and scored. The true values only score an attack; it never sees them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from faceaudit.attributes.scoring import metrics
from faceaudit.attributes.scoring.advantage import relative_advantage
from faceaudit.attributes.scoring.answers import Answers, Queries, Scorer
from faceaudit.attributes.scoring.attacks import Attack
from faceaudit.results.findings import Finding, Inference, Point

# Stability and the ablations repeat each attack many times, so they look at this many classes at most.
_SAMPLE = 1000
_REPEATS = 3


@dataclass
class Trial:
    attribute: str
    values: list[str]
    answers: Answers
    truth: np.ndarray  # each class's value, −1 where it is unknown
    _scores: dict[tuple[Scorer, int], np.ndarray] = field(default_factory=dict)

    @cached_property
    def present(self) -> np.ndarray:
        return np.isin(np.arange(len(self.values)), self.truth)

    @property
    def labelled(self) -> bool:
        return bool(self.present.sum() > 1)

    def scores(self, attack: Attack, queries: Queries) -> np.ndarray:
        key = attack.scorer, queries.own.size
        if key not in self._scores:
            self._scores[key] = attack.scores(self.answers, queries)
        return self._scores[key]

    def finding(self, attack: Attack, queries: Queries, view: str, gated: bool, rivals: int) -> Finding:
        """`rivals` counts the attacks among which the worst will decide."""
        scores = self.scores(attack, queries)
        counts = metrics.confusion(scores, self.truth, self.present) if self.labelled else None
        inferred = np.bincount(scores.argmax(axis=0), minlength=len(self.values))
        return Finding(
            subject=self.attribute,
            attack=attack.name,
            view=view,
            gated=gated,
            people=self.answers.classes if counts is None else counts.sum(),
            accuracy=None if counts is None else metrics.balanced_accuracy(counts),
            chance=1 / (len(self.values) if counts is None else self.present.sum()),
            leakage=None if counts is None else metrics.leakage(counts, rivals),
            inference=Inference(
                queries=len(queries.everything) if attack.joint else queries.own.size,
                inferred=dict(zip(self.values, inferred.tolist(), strict=True)),
                stability=self._stability(attack, queries),
                scores=[] if counts is None else metrics.value_scores(counts, self.values),
                confusion=[] if counts is None else counts.tolist(),
                by_tuples=self._by_tuples(attack, queries) if attack.curve and counts is not None else [],
            ),
        )

    def single_tuples(self, queries: Queries) -> list[Point]:
        """What the paper's attack reaches with each tuple alone, best first (its Fig. 10)."""
        if not self.labelled:
            return []
        leads = relative_advantage(self.answers.raw(queries.own, self._sample))
        points = [Point(x=t, accuracy=self._accuracy(leads[:, t])) for t in range(leads.shape[1])]
        return sorted(points, key=lambda point: -point.accuracy)

    @cached_property
    def _sample(self) -> np.ndarray:
        """Classes, with every true value among them."""
        if self.answers.classes <= _SAMPLE:
            return np.arange(self.answers.classes)
        rng = np.random.default_rng(0)
        groups = [np.flatnonzero(self.truth == z) for z in np.unique(self.truth)]
        return np.sort(np.concatenate([rng.permutation(group)[: _SAMPLE // len(groups)] for group in groups]))

    def _accuracy(self, sampled_scores: np.ndarray) -> float:
        return metrics.balanced_accuracy(
            metrics.confusion(sampled_scores, self.truth[self._sample], self.present)
        )

    def _stability(self, attack: Attack, queries: Queries) -> float | None:
        if queries.own.shape[1] < 2:
            return None
        first, second = (
            attack.scores(self.answers, queries.part(*half), self._sample) for half in ((0, 0.5), (0.5, 1))
        )
        # A class whose values all tie has no inference to be stable about.
        return float(np.mean((first.argmax(axis=0) == second.argmax(axis=0)) & (np.ptp(first, axis=0) > 0)))

    def _by_tuples(self, attack: Attack, queries: Queries) -> list[Point]:
        """Accuracy against the number of tuples (the paper's Fig. 9), averaged over disjoint stretches."""
        total = queries.own.shape[1]
        points = []
        for size in (size for size in (1, 3, 10, 30, 100, 300, 1000) if size < total):
            stretches = [
                queries.part(i * size / total, (i + 1) * size / total)
                for i in range(min(_REPEATS, total // size))
            ]
            accuracies = [
                self._accuracy(attack.scores(self.answers, part, self._sample)) for part in stretches
            ]
            points.append(Point(x=size, accuracy=float(np.mean(accuracies))))
        whole = metrics.confusion(self.scores(attack, queries), self.truth, self.present)
        return [*points, Point(x=total, accuracy=metrics.balanced_accuracy(whole))]
