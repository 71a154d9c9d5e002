"""The ways in which attackers cut a person out of a picture."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.inspection.untouched import looks_clear
from faceaudit.recognition.recognizer import PEOPLE, relit
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor, cover, redacted
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.crops import cropped, resized
from faceaudit.regions.faces.align import aligned, usual_landmarks
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import FaceSource, face_at
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import square
from faceaudit.regions.pictures import Crop, Pictures
from faceaudit.regions.region import Face, Region

VIEWS = ("face", "scene")
_EROSION = 0.04
_SAMPLE = 100
_OUT_OF_PLACE = 0.2  # of a detected face's width
_LANDMARKS_USABLE = 0.85  # a detector's score under which a redacted face's landmarks are no use
_IN_PLACE = 0.035  # of the box's width, by which the eyes stray in pictures that are aligned already


def crops_for(mask: Mask, source: FaceSource, gallery: Sequence[Frame]) -> list[Crop]:
    """Each view's crops, from the widest to the tightest. The last one has nothing masked."""

    def masked(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
        window, inside = mask.pixels(face.box, pixels.shape, _EROSION)
        return resized(pixels[window] if inside.all() else pixels[window] * inside[..., None], (side, side))

    if source.mode == "whole" and mask.shape == "rectangle":
        crops = [Crop(VIEWS, (), masked)]
    else:
        whole = Crop(("scene",), (), lambda pixels, face, side: resized(pixels, (side, side)))
        crops = [Crop(("face",), (), masked), whole]
    if source.table or source.detector:
        crops.append(Crop(("scene",), ("head",), _head))
    if source.detector:
        align = _aligner(source.detector, gallery)

        def masked_and_aligned(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
            window, inside = mask.pixels(face.box, pixels.shape, _EROSION)
            alone = np.zeros_like(pixels)
            alone[window] = pixels[window] * inside[..., None]
            return align(alone, face, side)

        crops += [] if crops[0].views == VIEWS else [Crop(("face",), ("aligned",), masked_and_aligned)]
        crops.append(Crop(VIEWS if crops[0].views == VIEWS else ("scene",), ("aligned",), align))
    return crops


def _head(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
    return cropped(pixels, square(face.detected or face.box, 1.8), side)


def _aligner(
    detector: FaceDetector, gallery: Sequence[Frame]
) -> Callable[[np.ndarray, Face, int], np.ndarray]:
    """By the landmarks that a sharp face shows. In a redacted one they stray, so the box has a say, or the only one.

    Where the clear gallery has them at the same place in every box, that place is surer than any that is found.
    """

    def in_box(frame: Frame) -> np.ndarray | None:
        face = frame.named[0]
        if seen := face_at(frame.pixels(), face.detected or face.box, detector):
            return (np.asarray(seen.landmarks) - face.box[:2]) / np.subtract(face.box[2:], face.box[:2])
        return None

    sample = gallery[:: len(gallery) // _SAMPLE + 1]
    shares = np.array([one for one in prefetch(in_box, sample) if one is not None])
    usual = np.median(shares, axis=0) if len(shares) > _SAMPLE // 5 else None
    fixed = usual is not None and np.median(np.linalg.norm((shares - usual)[:, :2], axis=2)) < _IN_PLACE

    def align(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
        landmarks = usual_landmarks(box := face.detected or face.box)
        if fixed and usual is not None and face.detected != face.box:
            placed = face.box[:2] + usual * np.subtract(face.box[2:], face.box[:2])
            # The probes need not be framed as the gallery is.
            if np.linalg.norm((placed - landmarks)[:2], axis=1).mean() < _OUT_OF_PLACE * (box[2] - box[0]):
                return aligned(pixels, placed, (side, side))
        if seen := face_at(pixels, box, detector):
            trust = 1.0 if looks_clear(pixels, seen.box) else 0.5 * ((seen.score or 0) >= _LANDMARKS_USABLE)
            landmarks += trust * (np.asarray(seen.landmarks) - landmarks)
        return aligned(pixels, landmarks, (side, side))

    return align


def as_redacted(
    frames: Sequence[Frame],
    method: Method,
    redactor: Redactor,
    seed: int,
    bodies: Callable[[Frame], Sequence[Region]] | None = None,
) -> Pictures:
    """With `bodies`, those are covered too."""
    redact_patch = method.prepare(frames, redactor, seed)

    def shown(frame: Frame) -> np.ndarray:
        pixels = frame.pixels().copy() if bodies else frame.pixels()
        for body in bodies(frame) if bodies else ():
            change = partial(method.on(body.kind).filtered, scale=frame.scale)
            cover(pixels, body.box, redactor.mask.of(body.kind), change)
        return redacted(frame, pixels, redact_patch, redactor.mask)

    return Pictures(frames, shown, not (method.kind.replaces or bodies))


def crop_pairs(gallery: Sequence[Frame], crop: Crop, side: int) -> tuple[np.ndarray, np.ndarray]:
    """Two crops of each of some people. For someone with one photo, the second is made from it."""
    photos: dict[str | None, list[Frame]] = {}
    for frame in gallery:
        for face in frame.named:
            photos.setdefault(face.person, []).append(replace(frame, faces=[face]))
    chosen = sorted(photos.values(), key=lambda own: len(own) < 2)[:PEOPLE]
    first, second = (Pictures([own[end] for own in chosen]).cut([crop], side)[0] for end in (0, -1))
    alone = [len(own) < 2 for own in chosen]
    second[alone] = relit(second[alone])
    return first, second
