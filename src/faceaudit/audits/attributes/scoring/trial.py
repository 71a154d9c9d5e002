"""One attribute's attacks, run and scored. An attack may know how common each true value is, and never whose it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from faceaudit.audits.attributes.scoring.advantage import relative_advantage
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import Attack
from faceaudit.audits.attributes.scoring.prior import with_prior
from faceaudit.audits.attributes.scoring.projection import reliability
from faceaudit.results import metrics
from faceaudit.results.findings import Finding, Point
from faceaudit.results.inference import UNDECIDED, Inference

# Stability and the ablations repeat each attack many times, so they look at this many classes at most.
_SAMPLE = 1000
_REPEATS = 3


@dataclass
class Trial:
    attribute: str
    values: list[str]
    answers: Answers
    truth: np.ndarray  # each class's value, −1 where it is unknown

    @cached_property
    def present(self) -> np.ndarray:
        return np.isin(np.arange(len(self.values)), self.truth)

    @property
    def labelled(self) -> bool:
        return bool(self.present.sum() > 1)

    def scores(self, attack: Attack, queries: Queries, classes: np.ndarray | None = None) -> np.ndarray:
        scores = attack.scores(self.answers, queries, classes)
        if not attack.knows_prior:
            return scores
        truth = self.truth if classes is None else self.truth[classes]
        known = np.flatnonzero(truth >= 0)
        return with_prior(scores, np.bincount(truth[known], minlength=len(scores)) / len(known), known)

    def findings(
        self, attack: Attack, queries: Queries, view: str, gated: bool, rivals: int
    ) -> list[Finding]:
        """The attack, and its opposite if that does better. The worst of `rivals` attacks will decide."""
        found = [self._finding(attack, queries, view, gated, 2 * rivals)]
        opposite = attack.negated()
        if self.labelled and self._accuracy(self.scores(opposite, queries), self.truth) > (
            found[0].accuracy or 0
        ):
            found.append(self._finding(opposite, queries, view, gated, 2 * rivals))
        return found

    def _finding(self, attack: Attack, queries: Queries, view: str, gated: bool, rivals: int) -> Finding:
        scores, labelled = self.scores(attack, queries), self.labelled
        leading = metrics.leaders(scores, self.present if labelled else None)
        inferred = np.bincount(metrics.decisions(metrics.leaders(scores)), minlength=len(self.values) + 1)
        counts = metrics.confusion(leading, self.truth)
        names = self.answer_names if inferred[-1] or counts[:, -1].any() else self.values
        if (
            key := (attack, queries.own.size)
        ) not in self._ablations:  # several levels of access share an attack
            curve = self._by_tuples(attack, queries) if labelled else []
            self._ablations[key] = self._stability(attack, queries), curve
        stability, curve = self._ablations[key]
        return Finding(
            subject=self.attribute,
            attack=attack.name,
            view=view,
            gated=gated,
            people=counts.sum() if labelled else self.answers.classes,
            accuracy=metrics.balanced_accuracy(leading, self.truth) if labelled else None,
            chance=1 / (self.present.sum() if labelled else len(self.values)),
            leakage=metrics.leakage(leading, self.truth, rivals) if labelled else None,
            detail=Inference(
                queries=len(queries.everything) if attack.joint else queries.own.size,
                inferred=dict(zip(names, inferred.tolist(), strict=False)),
                stability=stability,
                scores=metrics.value_scores(counts, self.values) if labelled else [],
                confusion=counts[:, : len(names)].tolist() if labelled else [],
                by_tuples=curve,
            ),
        )

    @property
    def answer_names(self) -> list[str]:
        """The values, and last the word for a tie."""
        return [*self.values, f"({UNDECIDED})" if UNDECIDED in self.values else UNDECIDED]

    def single_tuples(self, queries: Queries) -> list[Point]:
        """What the paper's attack reaches with each tuple alone, best first (its Fig. 10)."""
        if not self.labelled:
            return []
        leads = relative_advantage(self.answers.raw(queries.own, self._sample))
        points = [Point(x=t, accuracy=self._accuracy(leads[:, t])) for t in range(leads.shape[1])]
        return sorted(points, key=lambda point: -point.accuracy)

    @cached_property
    def _ablations(self) -> dict[tuple[Attack, int], tuple[float | None, list[Point]]]:
        return {}

    @cached_property
    def _sample(self) -> np.ndarray:
        """Classes, with every true value among them."""
        if self.answers.classes <= _SAMPLE:
            return np.arange(self.answers.classes)
        rng = np.random.default_rng(0)
        groups = [np.flatnonzero(self.truth == z) for z in np.unique(self.truth)]
        return np.sort(np.concatenate([rng.permutation(group)[: _SAMPLE // len(groups)] for group in groups]))

    def _accuracy(self, scores: np.ndarray, truth: np.ndarray | None = None) -> float:
        """Of the sampled classes' scores, unless the `truth` of others is given."""
        return metrics.balanced_accuracy(
            metrics.leaders(scores, self.present), self.truth[self._sample] if truth is None else truth
        )

    def reliability(self, attack: Attack, queries: Queries) -> float:
        if queries.own.shape[1] < 2:
            return 0.0
        first, second = self._halves(attack, queries)
        return reliability(first, second, self.truth[self._sample])

    def _halves(self, attack: Attack, queries: Queries) -> list[np.ndarray]:
        return [self.scores(attack, queries.part(*half), self._sample) for half in ((0, 0.5), (0.5, 1))]

    def _stability(self, attack: Attack, queries: Queries) -> float | None:
        if queries.own.shape[1] < 2:
            return None
        first, second = (metrics.decisions(metrics.leaders(half)) for half in self._halves(attack, queries))
        return float(np.mean((first == second) & (first < len(self.values))))

    def _by_tuples(self, attack: Attack, queries: Queries) -> list[Point]:
        """Accuracy against the number of tuples (the paper's Fig. 9), averaged over disjoint stretches."""
        total = queries.own.shape[1]
        points = []
        for size in (size for size in (1, 3, 10, 30, 100, 300, 1000) if size < total):
            stretches = [
                queries.part(i * size / total, (i + 1) * size / total)
                for i in range(min(_REPEATS, total // size))
            ]
            accuracies = [self._accuracy(self.scores(attack, part, self._sample)) for part in stretches]
            points.append(Point(x=size, accuracy=float(np.mean(accuracies))))
        return [*points, Point(x=total, accuracy=self._accuracy(self.scores(attack, queries), self.truth))]
