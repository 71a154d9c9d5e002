"""Any face embedding model as an attacker, as it is."""

from dataclasses import replace
from itertools import batched

import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.execution.progress import progress
from faceaudit.recognition.gallery import Gallery
from faceaudit.recognition.matching import discriminant
from faceaudit.recognition.recognizer import Recognizer
from faceaudit.regions.pictures import Crop

_FRAMES_AT_ONCE = 512
WIDEST_FITTED = 2048
_FEW_FACES = 1500  # so few are also embedded mirrored


def by_clear_gallery(seen: AttackInput, recognizer: Recognizer) -> np.ndarray:
    return matched(seen, recognizer, seen.faces, recognizer)


def by_redacted_gallery(seen: AttackInput, recognizer: Recognizer) -> np.ndarray:
    return matched(seen, recognizer, seen.gallery, recognizer)


def matched(seen: AttackInput, for_probes: Recognizer, gallery: Crops, for_gallery: Recognizer) -> np.ndarray:
    if seen.probes.blank or gallery.blank:
        return seen.ties()
    (probes,) = seen.probes.per_face(embeddings, for_probes)
    (known,) = gallery.per_face(embeddings, for_gallery)
    return recognised(probes, known, seen.person)


def has_repeats(person: np.ndarray) -> bool:
    """Whether a gallery has two photos per person on average, to show how a person varies."""
    return bool(len(person) >= 2 * (person.max() + 1))


def recognised(probes: np.ndarray, gallery: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Cosine scores. Where people have several photos, a discriminant fitted to the gallery has an equal say."""
    scores = Gallery.enrol(gallery, person, centred=True).by_both(probes)
    if not has_repeats(person) or gallery.shape[1] > WIDEST_FITTED:
        return scores
    project = discriminant(gallery, person, 0.3)
    return (scores + Gallery.enrol(project(gallery), person).by_both(project(probes))) / 2


def embeddings(crops: Crops, recognizer: Recognizer) -> list[np.ndarray]:
    """One array, of shape (named faces, width)."""
    mirrored = len(crops.pixels) <= _FEW_FACES and not crops.is_control
    return [embedded(crops, crops.crop, recognizer, mirrored)]


def embedded(crops: Crops, crop: Crop, recognizer: Recognizer, mirrored: bool) -> np.ndarray:
    """A few pictures at a time, since large crops of them all would fill the memory."""
    frames, chunks = crops.pictures.frames, []
    with progress(f"Running {recognizer.model.input.name}", len(frames)) as advance:
        for part in batched(frames, _FRAMES_AT_ONCE, strict=False):
            (pixels,) = replace(crops.pictures, frames=part).cut([crop], recognizer.side)
            chunks.append(recognizer.embed(pixels, mirrored))
            advance(len(part))
    return np.concatenate(chunks)
