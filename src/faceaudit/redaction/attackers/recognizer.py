"""Any face embedding model as an attacker."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from faceaudit.engine.inference import Engine
from faceaudit.execution.progress import progress
from faceaudit.redaction.attackers.matching import cosine, discriminant
from faceaudit.redaction.framings import Framing, Pictures

_LARGEST_SIDE = 160  # the working copies hold no more
_PHOTOS_AT_ONCE = 256
_WIDEST_FITTED = 2048


def embeddings(engine: Engine, pictures: Pictures, framings: Sequence[Framing]) -> list[np.ndarray]:
    """Per framing, shape (named faces, width)."""
    side, chunks = min(max(engine.model.preprocessing.size), _LARGEST_SIDE), []
    with progress(f"Running {engine.model.input.name}", len(pictures.photos)) as advance:
        for start in range(0, len(pictures.photos), _PHOTOS_AT_ONCE):
            part = replace(pictures, photos=pictures.photos[start : start + _PHOTOS_AT_ONCE])
            chunks.append([_embedded(engine, crops) for crops in part.cut(framings, side)])
            advance(len(part.photos))
    return [np.concatenate(rows) for rows in zip(*chunks, strict=True)]


def recognised(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Cosine scores. Where people have several photos, a discriminant fitted to the gallery has an equal say."""
    if (gallery == gallery[0]).all():
        return np.zeros((len(probes), person.max() + 1), np.float32)
    mean = gallery.mean(axis=0)
    scores = cosine(gallery - mean, person)(probes - mean)
    if len(person) < 2 * (person.max() + 1) or gallery.shape[1] > _WIDEST_FITTED:
        return scores
    project = discriminant(gallery, person, 0.3)
    return (scores + cosine(project(gallery), person)(project(probes))) / 2


def _embedded(engine: Engine, crops: np.ndarray) -> np.ndarray:
    if (crops == crops[0]).all():  # black boxes
        return np.repeat(engine.run([crops[0]]), len(crops), axis=0)
    return engine.run(list(crops))
