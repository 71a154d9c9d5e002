"""Inspecting one released picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.inspected import (
    LEAST_FACE_SCORE,
    NARROWEST_ATTACKED,
    FaceCounts,
    Inspected,
    Inspector,
    is_among,
)
from faceaudit.inspection.metadata.examine import examine_picture
from faceaudit.inspection.untouched import (
    differs_anywhere,
    is_unchanged,
    looks_clear,
    shows_through,
)
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.exhaustive import detect_exhaustively
from faceaudit.regions.faces.locate import face_at, locate
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import central_box
from faceaudit.regions.region import Face


def inspect_picture(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    source, detector = inspector.source, inspector.source.detector
    pixels = read_picture(path)
    size = pixels.shape[1], pixels.shape[0]
    clear, placement, boxes = _laid_over(original, pixels, inspector) if original else (pixels, None, [])
    detected = detect_exhaustively(detector, clear) if detector else []
    faces = list(locate(path, clear, source, owner, detected).faces)
    boxes = faces if source.table else boxes
    kept = [face for face in boxes if face.kept]
    stated = [face for face in boxes if not face.kept and (face.score or 1) >= LEAST_FACE_SCORE]
    sure = [face for face in detected if (face.score or 0) >= LEAST_FACE_SCORE]
    to_cover = [face for face in sure if not is_among(face, kept) or is_among(face, stated)]
    if not faces and source.mode == "detect" and not inspector.everyone:
        faces = [Face(central_box(*size), owner)]  # a good redaction hides the face from the detector too
    faces = [face for face in faces if not face.kept]
    if not source.table:
        faces = [face for face in faces if not is_among(replace(face, box=face.detected or face.box), kept)]

    doubtful = False
    if not original:
        bare = [face for face in to_cover if looks_clear(pixels, face.box)]
    elif sure or source.table or (detector and not inspector.has_gallery):
        listed = [face for face in faces if not is_among(face, to_cover)] if source.table else []
        bare = [face for face in (*to_cover, *listed) if shows_through(clear, pixels, face)]
    else:  # a central box is only a guess at the face
        bare = [face for face in faces if is_unchanged(clear, pixels, face.box)]
        doubtful = bool(bare) and differs_anywhere(clear, pixels)
        bare = [] if doubtful else bare

    found = _as_masked(to_cover, boxes, stated)
    if inspector.everyone:
        large = [face for face in found if face.box[2] - face.box[0] >= NARROWEST_ATTACKED]
        faces = [replace(face, person=f"{path} {n}", detected=face.box) for n, face in enumerate(large)]
        faces += [replace(face, person=None) for face in boxes if not face.kept and face not in large]
    return Inspected(
        [
            Frame(path, faces, size, kept=pixels, original=clear if original else None).shrunken(
                inspector.files
            )
        ],
        examine_picture(path, pixels, inspector.known),
        bare,
        _counts(found, kept, bare, pixels, detector),
        original,
        placement,
        (resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)) if original else None,
        doubtful,
    )


def _laid_over(
    original: Path, released: np.ndarray, inspector: Inspector
) -> tuple[np.ndarray, np.ndarray | None, list[Face]]:
    """The original in the release's frame, its placement there, and the boxes that its review folder vouches for."""
    clear = read_picture(original)
    height, width = released.shape[:2]
    placement = pairing.placement(clear, released)
    reviewed = inspector.reviewed.faces(original) if placement is None else []
    boxes = [face.moved(width / clear.shape[1], height / clear.shape[0]) for face in reviewed]
    return pairing.placed(clear, placement, (width, height)), placement, boxes


def _as_masked(detected: list[Face], boxes: list[Face], stated: list[Face]) -> list[Face]:
    """A box of the table stands for a face that it covers, so that the attacker sees the mask that was painted."""
    listed = [
        box
        for box in boxes
        if box in stated or (not box.kept and is_among(box, detected) and not is_among(box, stated))
    ]
    return listed + [face for face in detected if not is_among(face, listed)]


def _counts(
    found: list[Face], kept: list[Face], bare: list[Face], pixels: np.ndarray, detector: FaceDetector | None
) -> FaceCounts:
    covered = [face for face in found if not is_among(face, bare)]
    visible = sum(not face.doubtful for face in kept)
    return FaceCounts(
        faces=len(found) + visible,
        kept=visible,
        uncovered=len(found) - len(covered),
        still_detectable=sum(bool(detector and face_at(pixels, face.box, detector)) for face in covered),
    )
