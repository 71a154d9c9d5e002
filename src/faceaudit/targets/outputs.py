"""What kind of numbers a target returns."""

import numpy as np

from faceaudit.errors import InputError

EMBEDDING_REMEDY = "Give --enrolled DIR, with a folder of photos for each enrolled person."


def are_probabilities(outputs: np.ndarray) -> bool:
    """Whole distributions, or their top few entries with 0 for the rest."""
    if outputs.min() < 0:
        return False
    totals = outputs.sum(axis=1)
    return bool(
        totals.max() < 1.02 and totals.min() > 0 and (totals.min() > 0.98 or (outputs == 0).any(axis=1).all())
    )


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Probabilities become their logarithms, in place; anything else already is a score."""
    if are_probabilities(outputs):
        # What was rounded to 0 lies somewhat under the smallest figure that was not.
        smallest = max(outputs.min(where=outputs > 0, initial=1.0) / 2, np.float32(1e-37))
        np.log(np.maximum(outputs, smallest, out=outputs), out=outputs)
    return outputs


def withheld_access(outputs: np.ndarray) -> str | None:
    """The level of access, if the outputs themselves name only a few classes each."""
    if not are_probabilities(outputs):
        return None
    named = int(np.count_nonzero(outputs, axis=1).max())
    return None if 2 * named > outputs.shape[1] else "label" if named == 1 else f"top-{named}"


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
