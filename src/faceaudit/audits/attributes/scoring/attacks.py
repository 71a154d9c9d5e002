"""Which attacks each level of access allows."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import softmax

from faceaudit.audits.attributes.scoring import advantage, kernel, posterior, restricted
from faceaudit.audits.attributes.scoring.answers import Answers, Queries, Scorer
from faceaudit.results.access import read_access
from faceaudit.results.attack_id import NEGATED, AttackId

_CLASSES_AT_ONCE = 8192


@dataclass(frozen=True)
class Attack:
    name: AttackId
    scorer: Scorer
    sharpness: float  # turns scores into calibrated confidences; see benchmarks/attack_strength.py
    joint: bool = False  # it also uses the other attributes' pictures
    augmented: bool = False  # `--thorough` runs it again on more queries
    sign: int = 1
    knows_prior: bool = False

    def scores(self, answers: Answers, queries: Queries, classes: np.ndarray | None = None) -> np.ndarray:
        """Shape (values, classes), before any prior."""
        classes = np.arange(answers.classes) if classes is None else classes
        parts = np.array_split(classes, -(-len(classes) // _CLASSES_AT_ONCE))
        return self.sign * np.concatenate(
            [answers.remembered(self.scorer, queries, part) for part in parts], axis=1
        )

    def negated(self) -> Attack:
        """Being reliably wrong is a leak too."""
        return replace(self, name=self.name.having(NEGATED), sign=-1)

    def with_prior(self) -> Attack:
        return replace(self, name=self.name.having("prior"), sharpness=1.0, knows_prior=True, augmented=False)

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores, axis=0).max(axis=0)


_SMOOTHED = Attack(AttackId("smoothed-posterior"), posterior.smoothed_posterior, 5.5)
_JOINT = Attack(AttackId("joint-posterior"), posterior.joint_posterior, 5.5, joint=True)
_KERNELS = [
    Attack(AttackId("kernel"), kernel.squared_of_scores, 8.0, joint=True),
    Attack(AttackId("gaussian-kernel"), kernel.gaussian_of_scores, 8.0, joint=True),
    Attack(AttackId("self-trained"), kernel.self_trained, 0.9, joint=True),
]
_PAPERS = {
    "logits": [Attack(AttackId("advantage"), advantage.advantage, 3.0)],
    "probabilities": [Attack(AttackId("advantage"), advantage.advantage_of_probabilities, 3.5)],
}
_OF_TEMPLATES = [
    Attack(AttackId("gaussian-kernel"), kernel.gaussian_of_templates, 8.0),
    Attack(AttackId("kernel"), kernel.squared_of_templates, 8.0, augmented=True),
]


@cache
def attacks_for(view: str, several_sets: bool, prior: bool = False) -> list[Attack]:
    """The weakest first. With `prior`, the attacker knows how common each value is."""
    access = read_access(view)
    if access.classes:
        counting = Attack(AttackId("count"), partial(restricted.count, access=access), 4.0)
        joint = Attack(
            AttackId("joint-count"), partial(restricted.joint_count, access=access), 14.0, joint=True
        )
        *weaker, strongest = [counting, joint] if several_sets or access.classes > 1 else [counting]
        return [*weaker, replace(strongest, augmented=True)]
    *weaker, strongest = [_SMOOTHED, _JOINT] if several_sets else [_SMOOTHED]
    graded = (
        _OF_TEMPLATES if view == "embedding" else [*_KERNELS, *weaker, replace(strongest, augmented=True)]
    )
    return [*_PAPERS.get(view, []), *(attack.with_prior() for attack in graded if prior), *graded]
