"""The paper's attack: Struppek et al., "Class Attribute Inference Attacks", Eq. 5 and 6."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.recognition.matching import shares


def relative_advantage(logits: np.ndarray) -> np.ndarray:
    """Eq. 5 on shape (values, tuples, classes): the winning value gets its lead over the runner-up."""
    first = np.maximum(logits[0], logits[1])
    second = np.minimum(logits[0], logits[1])
    for rival in logits[2:]:
        first, second = np.maximum(first, rival), np.maximum(second, np.minimum(first, rival))
    return (logits == first) * (first - second)


def _summed(logits: np.ndarray) -> np.ndarray:
    return shares(relative_advantage(logits).sum(axis=1, dtype=np.float64))


def advantage(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    return _summed(answers.raw(queries.own, classes))


def advantage_of_probabilities(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
    return _summed(answers.log_probabilities(queries.own, classes))
