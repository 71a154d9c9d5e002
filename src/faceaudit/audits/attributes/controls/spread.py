"""The control on the attack pictures' framing."""

import numpy as np
from scipy.special import gammaln

from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control

_LEAST_SPREAD = 0.5


def spread(subject: str, attack_labels: np.ndarray, verify_labels: np.ndarray) -> Control:
    """Attack pictures, whose top classes have shape (values, tuples), reach about as many classes as real ones."""
    values, tuples = attack_labels.shape
    # One picture per tuple: a model that ignores the attribute gives a whole tuple one class.
    turns = [
        attack_labels[(np.arange(tuples) + shift) % values, np.arange(tuples)] for shift in range(values)
    ]
    draws = min(tuples, len(verify_labels), 200)
    reached = float(np.mean([_expected_distinct(labels, draws) for labels in turns]))
    expected = _expected_distinct(verify_labels, draws)
    classes = counted(round(reached), "class", "classes")
    return Control(
        name="spread",
        subject=subject,
        status="held" if reached >= _LEAST_SPREAD * expected else "failed",
        summary=f"The model spreads {counted(draws, 'attack picture')} over {classes}, and as many "
        f"--verify photos over {expected:.0f}.",
        remedy="Frame the attack pictures like the model's own input: the same crop, the face at the same size.",
        figures={"pictures": draws, "attack": reached, "verify": expected},
    )


def _expected_distinct(labels: np.ndarray, draws: int) -> float:
    """Hurlbert's rarefaction: the number of classes expected among `draws` of the labels."""
    total = len(labels)
    rest = total - np.unique(labels, return_counts=True)[1]
    missed = (
        gammaln(rest + 1)
        - gammaln(np.maximum(rest - draws, -1) + 1)
        - gammaln(total + 1)
        + gammaln(total - draws + 1)
    )
    return float(np.sum(1 - np.exp(missed)))
