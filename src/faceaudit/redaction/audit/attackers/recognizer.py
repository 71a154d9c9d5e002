"""Any face embedding model as an attacker."""

from dataclasses import replace

import numpy as np

from faceaudit.engine.inference import Engine
from faceaudit.execution.progress import progress
from faceaudit.recognition.gallery import Gallery
from faceaudit.recognition.matching import discriminant
from faceaudit.redaction.audit.attackers.evidence import Crops, Evidence

_LARGEST_SIDE = 160  # the working copies hold no more
_FRAMES_AT_ONCE = 256
_WIDEST_FITTED = 2048


def by_recognizer(seen: Evidence, engine: Engine) -> np.ndarray:
    probes, gallery = (crops.derived(_embeddings, engine) for crops in (seen.probes, seen.gallery))
    return recognised(probes, gallery, seen.person)


def recognised(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Cosine scores. Where people have several photos, a discriminant fitted to the gallery has an equal say."""
    if (gallery == gallery[0]).all():
        return np.zeros((len(probes), person.max() + 1), np.float32)
    scores = Gallery.enrol(gallery, person, centred=True).by_both(probes)
    if len(person) < 2 * (person.max() + 1) or gallery.shape[1] > _WIDEST_FITTED:
        return scores
    project = discriminant(gallery, person, 0.3)
    return (scores + Gallery.enrol(project(gallery), person).by_both(project(probes))) / 2


def _embeddings(crops: Crops, engine: Engine) -> np.ndarray:
    """Shape (named faces, width)."""
    side, frames, chunks = min(max(engine.model.preprocessing.size), _LARGEST_SIDE), crops.pictures.frames, []
    with progress(f"Running {engine.model.input.name}", len(frames)) as advance:
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            part = replace(crops.pictures, frames=frames[start : start + _FRAMES_AT_ONCE])
            (pixels,) = part.cut([crops.crop], side)
            alike = (pixels == pixels[0]).all()  # black boxes
            chunks.append(
                engine.run([pixels[0]]).repeat(len(pixels), axis=0) if alike else engine.run(list(pixels))
            )
            advance(len(part.frames))
    return np.concatenate(chunks)
