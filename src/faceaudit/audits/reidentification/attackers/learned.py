"""The quick attackers. They need no download, and learn from the gallery alone."""

import cv2
import numpy as np

from faceaudit.audits.reidentification.attackers.attack_input import AttackInput, Crops
from faceaudit.audits.reidentification.attackers.features import measure
from faceaudit.audits.reidentification.attackers.reframing import jittered, reframed
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.combined import combined_scores
from faceaudit.recognition.gallery import Gallery
from faceaudit.recognition.matching import Projection, correlation, discriminant, ridge

# For shades, edges and colours.
_SHRINKAGE = (0.01, 0.1, 0.01)
_WEIGHTS = (0.4, 0.35, 0.25)
_FEW_PHOTOS = 3  # per person; under it, moved copies show the matcher how a person varies
_GUESSES = 3


def by_correlation(seen: AttackInput) -> np.ndarray:
    if seen.gallery.blank:
        return seen.ties()
    return correlation(_half(seen.probes.pixels), _half(seen.gallery.pixels), seen.person)


def by_shades(seen: AttackInput) -> np.ndarray:
    """Shades are all that coarse redactions leave."""
    if seen.gallery.blank:
        return seen.ties()
    project, gallery = seen.gallery.derived(_fitted, seen.person)[0]
    return gallery.by_both(project(seen.probes.per_face(_measured)[0]))


def by_features(seen: AttackInput) -> np.ndarray:
    return seen.derived(_matched)


def by_reframing(seen: AttackInput) -> np.ndarray:
    """The best score over several framings of each probe."""
    best = by_features(seen)
    average = seen.gallery.pixels.mean(axis=0).round().astype(np.uint8)
    for guess in () if seen.gallery.blank else reframed(seen.probes.pixels, average, _GUESSES):
        best = np.maximum(best, _matched(seen, measure(guess)))
    return best


def by_restoring(seen: AttackInput) -> np.ndarray:
    """Learns from the gallery to undo the redaction, and matches the restored probes."""
    return _matched(seen, measure(restored(seen.probes.pixels, seen.redacted.pixels, seen.gallery.pixels)))


def restored(probes: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The probes through the linear map that best turns the crops `before` into those `after`."""
    inputs = _half(before)
    outputs = after.reshape(len(after), -1).astype(np.float32)
    mean = inputs.mean(axis=0)
    typical = outputs.mean(axis=0)
    width = inputs.shape[1]
    inputs -= mean
    penalty = 1e-3 * (1 + (width / len(inputs)) ** 2) * np.square(inputs).sum(dtype=float) / width + 1e-6
    guessed = typical + (_half(probes) - mean) @ ridge(inputs, outputs - typical, penalty)
    return guessed.round().clip(0, 255).astype(np.uint8).reshape(probes.shape)


def _matched(seen: AttackInput, rows: list[np.ndarray] | None = None) -> np.ndarray:
    """Scores from every feature, for the probes or for other `rows` in their place."""
    if seen.gallery.blank:
        return seen.ties()
    projections, galleries = zip(*seen.gallery.derived(_fitted, seen.person), strict=True)
    rows = rows or seen.probes.per_face(_measured)
    projected = [project(own) for project, own in zip(projections, rows, strict=True)]
    return combined_scores(galleries, projected, _WEIGHTS)


def _measured(crops: Crops) -> list[np.ndarray]:
    return measure(crops.pixels)


def _fitted(crops: Crops, person: np.ndarray) -> list[tuple[Projection, Gallery]]:
    """For each feature, a discriminant and the gallery under it."""
    own = rows = crops.per_face(_measured)
    if len(person) < _FEW_PHOTOS * (person.max() + 1):
        moved = map(measure, jittered(crops.pixels))
        rows = [np.concatenate(parts) for parts in zip(own, *moved, strict=True)]

    def fit(feature: int) -> tuple[Projection, Gallery]:
        project = discriminant(rows[feature], np.resize(person, len(rows[feature])), _SHRINKAGE[feature])
        return project, Gallery.enrol(project(own[feature]), person)

    return list(prefetch(fit, range(len(rows))))


def _half(pixels: np.ndarray) -> np.ndarray:
    """Crops at half their side, as rows of float32."""
    count, side = pixels.shape[:2]
    tall = pixels.reshape(count * side, side, 3).astype(np.float32)
    return cv2.resize(tall, (side // 2, count * side // 2), interpolation=cv2.INTER_AREA).reshape(count, -1)
