"""The matchers' maths. Rows are photos, and `person` numbers each gallery row's person from 0, with no gaps."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from faceaudit.engine.matching import templates, unit
from faceaudit.execution.threads import prefetch

_CHUNK = 256


class Enrolled:
    """A gallery's rows (G, D), arranged once for finding each person's nearest."""

    def __init__(self, rows: np.ndarray, person: np.ndarray) -> None:
        counts = np.bincount(person)
        busiest = np.argsort(-counts, kind="stable")
        order, starts = np.argsort(person, kind="stable"), (np.cumsum(counts) - counts)[busiest]
        # Layer n holds the nth photo of everyone who has one, so a maximum per person is a maximum of slices.
        self._layers = [rows[order[starts[counts[busiest] > n] + n]] for n in range(counts.max())]
        self._places = np.argsort(busiest)

    def nearest(self, probes: np.ndarray) -> np.ndarray:
        """The largest dot product with any of a person's rows: (P, D) to (P, people)."""
        best = self._layers[0] @ probes.T
        for layer in self._layers[1:]:
            np.maximum(best[: len(layer)], layer @ probes.T, out=best[: len(layer)])
        return best[self._places].T


def _in_chunks(score: Callable[[np.ndarray], np.ndarray], probes: np.ndarray, people: int) -> np.ndarray:
    """A few probes to each core at a time, so that their scores stay in its cache."""
    scores = np.empty((len(probes), people), np.float32)

    def fill(start: int) -> None:
        scores[start : start + _CHUNK] = score(probes[start : start + _CHUNK])

    list(prefetch(fill, range(0, len(probes), _CHUNK)))
    return scores


def standardised(pictures: np.ndarray) -> np.ndarray:
    """Rows whose dot products are Pearson's correlations. A flat picture correlates with nothing."""
    rows = pictures.reshape(len(pictures), -1).astype(np.float32)
    rows -= rows[:, :1].copy()  # makes a flat row exactly zero, which its mean would not
    rows -= rows.mean(axis=1, keepdims=True)
    return unit(rows)


def correlation(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Mahendrakar's matcher: the correlation of the pixels."""
    return _in_chunks(Enrolled(standardised(gallery), person).nearest, standardised(probes), person.max() + 1)


def cosine(gallery: np.ndarray, person: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Scores embeddings by the mean of two cosines: with a person's template, and with their nearest photo."""
    overall, photos = templates(gallery, person, int(person.max()) + 1), Enrolled(unit(gallery), person)

    def score(halves: np.ndarray) -> np.ndarray:
        return (overall @ halves.T).T + photos.nearest(halves)

    return lambda probes: _in_chunks(score, unit(probes) / 2, len(overall))


@dataclass(frozen=True)
class Projection:
    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.mean) @ self.matrix


def discriminant(rows: np.ndarray, person: np.ndarray, shrinkage: float) -> Projection:
    """Fisher's discriminant: it whitens what varies within a person and fades what does not part people."""
    mean, counts, width = rows.mean(axis=0), np.bincount(person), rows.shape[1]
    rows = rows - mean
    order = np.argsort(person, kind="stable")
    centres = (np.add.reduceat(rows[order], np.cumsum(counts) - counts) / counts[:, None]).astype(np.float32)
    spread = rows - centres[person]
    within = (spread.T @ spread).astype(np.float64) / len(rows)
    # Few photos say little about how a person varies, so they get more shrinkage.
    shrinkage += (width / (len(rows) - len(counts) + 1)) ** 2 / 10
    floor = min(shrinkage, 1) * np.trace(within) / width + 1e-4 * float(rows.var(axis=0).mean()) + 1e-9
    whiten = np.linalg.inv(np.linalg.cholesky(within + floor * np.eye(width))).T
    _, lengths, axes = np.linalg.svd(centres @ whiten, full_matrices=False)
    between = lengths**2 / len(counts)
    return Projection(mean, (whiten @ axes.T * np.sqrt(between / (between + 0.5))).astype(np.float32))


def regressed(given: np.ndarray, inputs: np.ndarray, outputs: np.ndarray, shrinkage: float) -> np.ndarray:
    """What ridge regression from `inputs` (N, D) to `outputs` (N, E) predicts for the rows `given` (P, D)."""
    mean, typical = inputs.mean(axis=0), outputs.mean(axis=0)
    given, inputs, outputs = given - mean, inputs - mean, outputs - typical
    few = len(inputs) < inputs.shape[1]  # then the dual form is the smaller system
    gram = (inputs @ inputs.T if few else inputs.T @ inputs).astype(np.float64)
    gram += (shrinkage * np.trace(gram) / inputs.shape[1] + 1e-6) * np.eye(len(gram))
    weights = np.linalg.solve(gram, inputs @ given.T if few else given.T).T.astype(np.float32)
    return typical + weights @ (outputs if few else inputs.T @ outputs)
