"""One attacker that adds up the others' scores, weighted by how they do on held-out gallery photos."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput

_PULL = 1.0  # towards equal weights, as of so many photos


def by_fusion(seen: AttackInput) -> np.ndarray:
    fused, total = seen.ties(), 0.0
    for weight, (attack, given) in zip(_weights(seen), seen.others, strict=True):
        if weight > 0:
            scores = attack(given)
            spread = _spread(scores)
            fused += weight * scores / spread
            total += weight / spread
    return fused / (total or 1)


def _weights(seen: AttackInput) -> np.ndarray:
    """Those under which a softmax of the sum finds the held-out photos' people likeliest."""
    held_out = seen.training_set.held_out
    equal = np.full(len(seen.others), 2 / len(seen.others))
    if len(held_out) < 2:
        return equal
    tried = (attack(given.derived(AttackInput.validation)) for attack, given in seen.others)
    scores = np.stack([one / _spread(one) for one in tried], axis=2)
    truth = seen.person[held_out]
    own = scores[np.arange(len(truth)), truth].sum(axis=0)

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(scores @ weights, axis=1)
        misfit = -logs[np.arange(len(truth)), truth].sum() + _PULL * np.square(weights - equal).sum()
        return misfit, np.tensordot(np.exp(logs), scores, 2) - own + 2 * _PULL * (weights - equal)

    return minimize(cost, equal, jac=True, bounds=[(0, None)] * len(equal)).x


def _spread(scores: np.ndarray) -> float:
    """Among the people, for a typical probe. That of ties is taken as 1."""
    return float(scores.std(axis=1).mean()) or 1.0
