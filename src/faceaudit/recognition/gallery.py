"""Enrolled people, and how well an embedding matches each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from faceaudit.execution.threads import prefetch

_CHUNK = 256


def unit(vectors: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A row of zeros stays, and so matches everyone equally."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True, eq=False)
class Gallery:
    """`rows` (photos, width) have length 1, and `person` numbers each one's person from 0, with no gaps.

    Scores are cosines of shape (probes, people), taken about `centre`.
    """

    rows: np.ndarray
    person: np.ndarray
    centre: np.ndarray | float = 0.0

    @classmethod
    def enrol(cls, embeddings: np.ndarray, person: np.ndarray, centred: bool = False) -> Self:
        """Uncentred, what all faces share drowns what sets them apart, most of all in never-negative features."""
        centre = embeddings.mean(axis=0) if centred else 0.0
        return cls(unit(embeddings - centre), person, centre)

    @cached_property
    def templates(self) -> np.ndarray:
        """Each person's mean direction."""
        sums = np.zeros((self.person.max() + 1, self.rows.shape[1]), np.float32)
        np.add.at(sums, self.person, self.rows)
        return unit(sums)

    def queries(self, probes: np.ndarray) -> np.ndarray:
        """The probes as the `rows` are: centred, and of length 1."""
        return unit(probes - self.centre)

    def by_template(self, probes: np.ndarray) -> np.ndarray:
        return self.queries(probes) @ self.templates.T

    def by_nearest(self, probes: np.ndarray) -> np.ndarray:
        """With each person's nearest photo."""
        return in_chunks(self._nearest, self.queries(probes), len(self.templates))

    def by_both(self, probes: np.ndarray) -> np.ndarray:
        def score(rows: np.ndarray) -> np.ndarray:
            return ((self.templates @ rows.T).T + self._nearest(rows)) / 2

        return in_chunks(score, self.queries(probes), len(self.templates))

    def nearest_among(self, queries: np.ndarray, people: np.ndarray) -> np.ndarray:
        """As `by_nearest`, for each query's own few `people`: shape (queries, few)."""
        layers, places = self._layers
        best, at = np.full(people.shape, -1, np.float32), places[people]
        for layer in layers:
            cosines = (layer.take(at, axis=0, mode="clip") @ queries[..., None])[..., 0]
            np.maximum(best, cosines, out=best, where=at < len(layer))
        return best

    @cached_property
    def _layers(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Layer n holds the nth photo of everyone who has one, so a maximum per person is a maximum of slices.

        Each person's place in the layers comes with them.
        """
        counts = np.bincount(self.person)
        busiest = np.argsort(-counts, kind="stable")
        order = np.argsort(self.person, kind="stable")
        starts = (np.cumsum(counts) - counts)[busiest]
        layers = [self.rows[order[starts[counts[busiest] > n] + n]] for n in range(counts.max())]
        return layers, np.argsort(busiest)

    def _nearest(self, rows: np.ndarray) -> np.ndarray:
        (first, *layers), places = self._layers
        best = first @ rows.T
        for layer in layers:
            np.maximum(best[: len(layer)], layer @ rows.T, out=best[: len(layer)])
        return best[places].T


def impostor_threshold(cosines: np.ndarray, deviations: float) -> float:
    """So far above the cosine of two different people. Only the lower half is trusted to be of such pairs."""
    low, middle = np.quantile(cosines, [0.159, 0.5])
    return float(middle + deviations * (middle - low))


def in_chunks(score: Callable[[np.ndarray], np.ndarray], queries: np.ndarray, people: int) -> np.ndarray:
    """A few queries to each core at a time, so that their scores stay in its cache."""
    scores = np.empty((len(queries), people), np.float32)

    def fill(start: int) -> None:
        scores[start : start + _CHUNK] = score(queries[start : start + _CHUNK])

    list(prefetch(fill, range(0, len(queries), _CHUNK)))
    return scores
