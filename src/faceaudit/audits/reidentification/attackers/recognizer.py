"""Any face embedding model as an attacker, as it is."""

from dataclasses import replace

import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.audits.reidentification.crops import Crop
from faceaudit.engine.inference import Engine
from faceaudit.execution.progress import progress
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.matching import discriminant

LARGEST_SIDE = 160  # the working copies hold no more
_FRAMES_AT_ONCE = 512
WIDEST_FITTED = 2048
_FEW_FACES = 1500  # so few are also embedded mirrored


def by_clear_gallery(seen: AttackInput, engine: Engine) -> np.ndarray:
    return matched(seen, engine, seen.faces, engine)


def by_redacted_gallery(seen: AttackInput, engine: Engine) -> np.ndarray:
    return matched(seen, engine, seen.gallery, engine)


def matched(seen: AttackInput, for_probes: Engine, gallery: Crops, for_gallery: Engine) -> np.ndarray:
    if seen.probes.blank or gallery.blank:
        return seen.ties()
    (probes,) = seen.probes.per_face(embeddings, for_probes)
    (known,) = gallery.per_face(embeddings, for_gallery)
    return recognised(probes, known, seen.person)


def recognised(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Cosine scores. Where people have several photos, a discriminant fitted to the gallery has an equal say."""
    scores = Gallery.enrol(gallery, person, centred=True).by_both(probes)
    if len(person) < 2 * (person.max() + 1) or gallery.shape[1] > WIDEST_FITTED:
        return scores
    project = discriminant(gallery, person, 0.3)
    return (scores + Gallery.enrol(project(gallery), person).by_both(project(probes))) / 2


def embeddings(crops: Crops, engine: Engine) -> list[np.ndarray]:
    """One array, of shape (named faces, width)."""
    return [unit(outputs(crops, crops.crop, engine, mirrored=len(crops.pixels) <= _FEW_FACES))]


def outputs(crops: Crops, crop: Crop, engine: Engine, mirrored: bool) -> np.ndarray:
    """A few pictures at a time, since large crops of them all would fill the memory."""
    frames, chunks = crops.pictures.frames, []
    with progress(f"Running {engine.model.input.name}", len(frames)) as advance:
        for start in range(0, len(frames), _FRAMES_AT_ONCE):
            part = replace(crops.pictures, frames=frames[start : start + _FRAMES_AT_ONCE])
            (pixels,) = part.cut([crop], side_for(engine))
            rows = engine.run(list(pixels))
            if mirrored:
                rows += engine.run(list(np.flip(pixels, 2)))
            chunks.append(rows)
            advance(len(part.frames))
    return np.concatenate(chunks)


def side_for(engine: Engine) -> int:
    return min(max(engine.model.preprocessing.size), LARGEST_SIDE)
