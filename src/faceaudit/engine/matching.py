"""Embeddings become one template per person, to be matched by cosine."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A row of zeros stays, and so matches everyone equally."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def templates(embeddings: np.ndarray, person: np.ndarray, people: int) -> np.ndarray:
    """The mean direction of each person's embeddings: (photos, width) to (people, width)."""
    sums = np.zeros((people, embeddings.shape[1]), dtype=np.float32)
    np.add.at(sums, person, unit(embeddings))
    return unit(sums)
