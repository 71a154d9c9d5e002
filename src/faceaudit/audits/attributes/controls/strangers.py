"""The control on who the attack pictures show. The model's own people would overstate what a stranger learns."""

from collections.abc import Iterable

import numpy as np

from faceaudit.recognition.matching import standardised
from faceaudit.results.findings import Control
from faceaudit.results.intervals import rate_bounds
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target

_LEAST_CLASSES = 20  # among fewer, no class can stand far above the others
_SAME_PICTURE = 0.998
# Strangers reach a class several times as often as its rival does on a known photo, where the true class crowds it.
_TIMES, _SLACK = 3, 0.03
_MOST_AFFECTED = 0.03  # of the classes


def strangers(
    subject: str, scores: np.ndarray, features: np.ndarray, target: Target, known: np.ndarray
) -> Control:
    """Few attack pictures are `--verify` photos, or match a class as surely as those do.

    `scores` and pixel `features` are the attack pictures', and `known` the pixel features of those photos.
    """
    assert target.verification
    verified = as_logits(target.verified.copy())
    classes = target.verification.classes
    likeness = standardised(features[:, ::7]) @ standardised(known[:, ::7]).T
    suspect, allowed = likeness.max(axis=1) > _SAME_PICTURE, 0.0
    if target.classes >= _LEAST_CLASSES and (right := verified.argmax(axis=1) == classes).any():
        sure = np.median(_sureness(verified[right]))
        rivals = _sureness(np.delete(row, own) for row, own in zip(verified, classes, strict=True))
        matched = _sureness(scores) > sure + 1e-3
        if rate_bounds(matched.sum(), np.array(len(scores)))[0] > (
            usual := _TIMES * np.mean(rivals > sure) + _SLACK
        ):
            suspect, allowed = suspect | matched, usual
    affected = len(np.unique(scores[suspect].argmax(axis=1))) * (1 - allowed / max(suspect.mean(), 1e-9))
    return Control(
        name="strangers",
        subject=subject,
        status="failed" if affected > _MOST_AFFECTED * target.classes else "held",
        summary=f"{suspect.sum()} of {len(scores)} attack pictures seem to show the model's own people.",
        remedy="Make the attack set from photos of people who are not in the model. Its own people overstate the leak.",
        figures={"suspect": suspect.sum(), "pictures": len(scores)},
    )


def _sureness(scores: Iterable[np.ndarray]) -> np.ndarray:
    """How many standard deviations each row's best class stands above the mean."""
    return np.array([(row.max() - row.mean()) / max(row.std(), 1e-30) for row in scores])
