"""What kind of numbers a target returns."""

from dataclasses import dataclass

import numpy as np

from faceaudit.errors import InputError

EMBEDDING_REMEDY = (
    "Give --enrolled, with a folder of photos for each person or a file of templates, or --head."
)


@dataclass(frozen=True, eq=False)
class Matches:
    """Each picture's best class, and the score that a threshold is held against."""

    classes: np.ndarray
    scores: np.ndarray


def are_probabilities(outputs: np.ndarray) -> bool:
    """Whole distributions or their top few entries, as shares or in percent. A row of zeros says "no match"."""
    if outputs.min() < 0 or not outputs.any():
        return False
    totals = outputs.sum(axis=1)
    whole = 100 if abs(totals.max() - 100) < 2 else 1
    partial = (outputs == 0).any(axis=1)
    return bool(totals.max() < 1.02 * whole and (partial | (totals > 0.98 * whole)).all())


def restriction(outputs: np.ndarray) -> tuple[str | None, str | None]:
    """The level of access that every row keeps to, and that most do, if rows name only a few classes each.

    Whatever number fills in the other classes, it is the row's lowest.
    """
    named = np.array([np.count_nonzero(row > row.min()) for row in outputs])
    few = 2 * named <= outputs.shape[1] if outputs.shape[1] > 3 or are_probabilities(outputs) else named < 0
    if outputs.shape[1] == 2:  # one of two classes is always the lower
        few &= (outputs == 0).any(axis=1)
    if few.mean() < 0.5 or not (most := named[few].max()):
        return None, None
    level = "label" if most == 1 else f"top-{most}"
    return level if few.all() else None, level


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Probabilities become their logarithms, in place; anything else already is a score."""
    if are_probabilities(outputs):
        # What was rounded to 0 lies somewhat under the smallest figure that was not.
        smallest = max(outputs.min(where=outputs > 0, initial=1.0) / 2, np.float32(1e-37))
        np.log(np.maximum(outputs, smallest, out=outputs), out=outputs)
    return outputs


def look_like_embeddings(outputs: np.ndarray) -> bool:
    """Rows of length 1, or the never-negative features of a network that has lost its head."""
    if outputs.shape[1] < 64 or are_probabilities(outputs) or not np.ptp(outputs, axis=0).any():
        return False
    rectified = outputs.min() == 0 and outputs.max() > 1 and outputs.shape[1] % 64 == 0
    return bool(rectified or np.allclose(np.linalg.norm(outputs, axis=1), 1, atol=0.01))


def class_scores(outputs: np.ndarray, name: str) -> np.ndarray:
    """The outputs, unless they are no scores of classes."""
    if look_like_embeddings(outputs[:64]):
        raise InputError(f"The outputs of {name} are embeddings, not class scores. {EMBEDDING_REMEDY}")
    return outputs


def best_matches(outputs: np.ndarray) -> Matches:
    """Cosines and probabilities count as they are, and logits as their softmax."""
    best = outputs.max(axis=1)
    if are_probabilities(outputs):
        best = best / (100 if best.max() > 1.02 else 1)
    elif max(best.max(), -outputs.min()) > 1.001:
        best = np.array([1 / np.exp(row - row.max()).sum() for row in outputs])
    return Matches(outputs.argmax(axis=1), best)
