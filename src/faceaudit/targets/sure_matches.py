"""Which pictures match a class as surely as its own photos do, and so are no strangers."""

import numpy as np

LEAST_CLASSES = 20  # among fewer, no class can stand far above the others
# Strangers reach a class several times as often as its rival does on a known photo, where the true class crowds it.
_TIMES, _SLACK = 3, 0.03


def sure_matches(
    scores: np.ndarray,
    verified: np.ndarray,
    classes: np.ndarray,
    cosines: tuple[np.ndarray, np.ndarray] | None = None,
) -> tuple[np.ndarray, float]:
    """Which pictures match as the `verified` photos of `classes` do, and what share of strangers would.

    A match stands out from the other classes, and is as high as this model's true matches are. Someone who is unlike
    nearly everyone enrolled, save a few, does only the first. `cosines` are the best of each picture, and all of
    each photo; without them, the scores say how high a match is.
    """
    if not (right := verified.argmax(axis=1) == classes).any():
        return np.zeros(len(scores), bool), 1.0
    heights, known = cosines or (scores.max(axis=1), verified)
    sure = np.median([_sureness(row) for row in verified[right]])
    high = np.quantile(known[right, classes[right]], 0.25)
    rivals = [
        _sureness(np.delete(row, own)) > sure and np.delete(height, own).max() >= high
        for row, height, own in zip(verified, known, classes, strict=True)
    ]
    matched = (np.array(list(map(_sureness, scores))) > sure + 1e-3) & (heights >= high)
    return matched, float(_TIMES * np.mean(rivals) + _SLACK)


def _sureness(row: np.ndarray) -> float:
    """How many standard deviations the best class stands above the mean."""
    return float((row.max() - row.mean()) / max(row.std(), 1e-30))
