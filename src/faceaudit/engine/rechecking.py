"""Asking a server again, since it may have answered with a fallback or another picture's reply for a while."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np

from faceaudit.engine.repeats import repeated
from faceaudit.execution.progress import note

_EVERY, _MOST_SUSPECTS = 10, 32
_ROUNDS = 2
_ROUNDING = 0.01  # of how much the answers differ between pictures
_BEYOND_NOISE = 1.5


def rechecked(outputs: np.ndarray, ask: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The outputs, or new ones if a sample is answered otherwise now. `ask` takes the positions of pictures."""
    for _ in range(_ROUNDS):
        suspects = np.flatnonzero(repeated(outputs))
        sample = np.union1d(
            np.arange(0, len(outputs), _EVERY), suspects[:: len(suspects) // _MOST_SUSPECTS + 1]
        )
        if _confirms(outputs[sample], partial(ask, sample)):
            break
        note(
            "The server now answers some pictures otherwise than it did, so it is asked about all of them again."
        )
        outputs = ask(np.arange(len(outputs)))
    return outputs


def _confirms(before: np.ndarray, ask: Callable[[], np.ndarray]) -> bool:
    now = [ask()]
    if now[0].shape != before.shape:
        return False
    if _distances(before, now[0]).mean() <= _ROUNDING * _distances(now[0], now[0].mean(axis=0)).mean():
        return True
    # A server that adds noise never answers the same twice. One that recovers in between does, in three tries.
    now += [ask(), ask()]
    noise = np.min([_distances(*pair) for pair in combinations(now, 2)], axis=0)
    return bool(_distances(before, now[-1]).mean() <= _BEYOND_NOISE * noise.mean())


def _distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rows.astype(np.float64) - others, axis=1)
