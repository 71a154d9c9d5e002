"""Whether a person's old and repaired templates can be told to belong together."""

import numpy as np

from faceaudit.recognition.gallery import unit
from faceaudit.recognition.matching import ridge

_MOST_PEOPLE = 2000
_PENALTY = 1e-3


def linked(queried: tuple[np.ndarray, np.ndarray], templates: tuple[np.ndarray, np.ndarray]) -> float:
    """The share of people whose old template leads to their repaired one. Each pair of arrays is old, repaired.

    The attacker lacks the repair, and learns it by linear regression from both models' `queried` embeddings.
    """
    seen, repaired = map(unit, queried)
    centre = seen.mean(axis=0)
    old, new = templates
    guessed = (old[:_MOST_PEOPLE] - centre) @ ridge(seen - centre, repaired, _PENALTY)
    return float(np.mean((guessed @ new.T).argmax(axis=1) == np.arange(len(guessed))))
