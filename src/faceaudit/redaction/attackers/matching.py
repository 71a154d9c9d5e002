"""The matchers' maths. Rows are photos, and `person` numbers each gallery row's person from 0, with no gaps."""

from dataclasses import dataclass

import numpy as np

from faceaudit.engine.matching import templates, unit

_CHUNK = 512


def best_per_person(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The largest dot product with any of a person's photos: (P, D) and (G, D) to (P, people)."""
    order = np.argsort(person, kind="stable")
    starts, columns = np.flatnonzero(np.diff(person[order], prepend=-1)), gallery[order].T
    chunks = (probes[i : i + _CHUNK] @ columns for i in range(0, len(probes), _CHUNK))
    return np.concatenate([np.maximum.reduceat(chunk, starts, axis=1) for chunk in chunks])


def standardised(pictures: np.ndarray) -> np.ndarray:
    """Rows whose dot products are Pearson's correlations. A flat picture correlates with nothing."""
    rows = pictures.reshape(len(pictures), -1).astype(np.float32)
    rows -= rows[:, :1].copy()  # makes a flat row exactly zero, which its mean would not
    rows -= rows.mean(axis=1, keepdims=True)
    return unit(rows)


def correlation(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Mahendrakar's matcher: the correlation of the pixels."""
    return best_per_person(standardised(probes), standardised(gallery), person)


def cosine(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """The mean of two cosines between embeddings: with a person's template, and with their nearest photo."""
    probes = unit(probes)
    overall = probes @ templates(gallery, person, int(person.max()) + 1).T
    return (overall + best_per_person(probes, unit(gallery), person)) / 2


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
