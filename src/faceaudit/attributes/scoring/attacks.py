"""Which attacks each level of access allows."""

import re
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import softmax

from faceaudit.attributes.scoring import advantage, posterior, restricted
from faceaudit.attributes.scoring.answers import Answers, Queries, Scorer
from faceaudit.errors import InputError
from faceaudit.results.findings import NEGATED

_CLASSES_AT_ONCE = 8192


@dataclass(frozen=True)
class Attack:
    name: str
    scorer: Scorer
    sharpness: float  # turns scores into calibrated confidences; see benchmarks/attack_strength.py
    curve: bool = True  # worth repeating with fewer tuples
    joint: bool = False  # it also uses the other attributes' pictures

    def scores(self, answers: Answers, queries: Queries, classes: np.ndarray | None = None) -> np.ndarray:
        """Shape (values, classes)."""
        classes = np.arange(answers.classes) if classes is None else classes
        parts = np.array_split(classes, -(-len(classes) // _CLASSES_AT_ONCE))
        return np.concatenate([self.scorer(answers, queries, part) for part in parts], axis=1)

    def negated(self) -> "Attack | None":
        """Being reliably wrong is a leak too. The attack named `negated` is one already."""
        if self.scorer is advantage.negated:
            return None
        return replace(self, name=self.name + NEGATED, scorer=lambda *given: -self.scorer(*given))

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.sharpness * scores, axis=0).max(axis=0)


_POSTERIORS = [
    Attack("smoothed-posterior", posterior.smoothed_posterior, 5.5),
    Attack("joint-posterior", posterior.joint_posterior, 5.5, joint=True),
]
_FULL = {
    "logits": [
        Attack("advantage", advantage.advantage, 3.0),
        Attack("majority", advantage.majority, 4.0, curve=False),
        Attack("negated", advantage.negated, 0.0, curve=False),
        *_POSTERIORS,
    ],
    "probabilities": [Attack("advantage", advantage.advantage_of_probabilities, 3.5), *_POSTERIORS],
}


def revealed(view: str) -> int | None:
    """How many classes an answer names at this level of access; None for all of them."""
    if view in _FULL:
        return None
    match = re.fullmatch(r"label|top-([1-9]\d*)", view)
    if not match:
        raise InputError(f"--access is logits, probabilities, top-K (such as top-5) or label, not `{view}`.")
    return int(match[1] or 1)


@cache
def attacks_for(view: str, several_sets: bool) -> list[Attack]:
    """From the weakest to the one expected to be strongest."""
    k = revealed(view)
    if k is None:
        return [attack for attack in _FULL[view] if several_sets or not attack.joint]
    counting = Attack("count", partial(restricted.count, k=k), 4.0)
    joint = Attack("joint-count", partial(restricted.joint_count, k=k), 14.0, joint=True)
    return [counting, joint] if several_sets or k > 1 else [counting]
