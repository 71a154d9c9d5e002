"""Inspecting one released picture."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.inspection import originals as pairing
from faceaudit.inspection.bare_faces import Pair, Standing
from faceaudit.inspection.bare_text import legible_text
from faceaudit.inspection.copied_faces import cut_out
from faceaudit.inspection.inspected import (
    AUDIT_SIDE,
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
    is_filled,
    is_filtered_anywhere,
    is_intact,
    is_unchanged,
    looks_clear,
    shows_through,
)
from faceaudit.regions.boxes import version_of
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.exhaustive import detect_exhaustively
from faceaudit.regions.faces.locate import FaceSource, face_at, locate
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import central_box, extent, window
from faceaudit.regions.people.second_opinion import SecondOpinion
from faceaudit.regions.region import TEXT, Face, Region, faces_among

_SPECK = 10  # pixels from brow to chin, under which a face has no features, and `redact` cannot see it


def inspect_picture(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    """The released pixels are always searched. The original adds the faces that a mask hides from the detector."""
    source, detector = inspector.source, inspector.source.detector
    pixels = read_picture(path)
    size = pixels.shape[1], pixels.shape[0]
    clear, placement, vouched = _laid_over(original, pixels, inspector) if original else (pixels, None, [])
    reviewed = faces_among(vouched)
    shown = detected = (
        _on_people(detect_exhaustively(detector, pixels), pixels, inspector) if detector else []
    )
    if detector and not np.array_equal(clear, pixels):
        detected = _on_people(detect_exhaustively(detector, clear), clear, inspector)
    faces = list(locate(path, clear, source, owner, detected).faces)
    boxes = faces if source.table else reviewed
    kept = [face for face in boxes if face.kept and _still_kept(face, path, original, clear, pixels, source)]
    stated = [face for face in boxes if not face.kept and (face.score or 1) >= LEAST_FACE_SCORE]

    def due(found: list[Face]) -> list[Face]:
        return [face for face in _sure(found) if not is_among(face, kept) or is_among(face, stated)]

    to_cover = due(detected)
    if not faces and source.mode == "detect" and not inspector.everyone:
        faces = [Face(central_box(*size), owner)]  # a good redaction hides the face from the detector too
    faces = [face for face in faces if not face.kept]
    if not source.table:
        # A false alarm that was dismissed beside a covered face says nothing of that face.
        spared = [face for face in kept if face.keep != "dismissed" or not is_among(face, stated)]
        faces = [face for face in faces if not is_among(replace(face, box=face.detected or face.box), spared)]

    doubtful = False
    if not original:
        bare = [face for face in to_cover if looks_clear(pixels, face.box)]
    elif _sure(detected) or source.table or (detector and not inspector.has_gallery):
        listed = [face for face in faces if not is_among(face, to_cover)] if source.table else []
        bare = [face for face in (*to_cover, *listed) if shows_through(clear, pixels, face)]
    else:  # a central box is only a guess at the face
        bare = [face for face in faces if is_unchanged(clear, pixels, face.box)]
        doubtful = bool(bare) and differs_anywhere(clear, pixels)
        bare = [] if doubtful else bare

    standing: dict[Face, Standing] = {}
    if original and (keen := inspector.keen_detector):
        replaces = inspector.reviewed.replaces(original)
        margins = [inspector.reviewed.margin() or 0.0] if replaces else pairing.MARGINS
        known = [*detected, *reviewed, *(face for face in boxes if face.kept)]
        pair = Pair(pixels, clear, known, replaces, margins, keen)
        standing = {face: pair.standing(face) for face in due(shown) if not is_among(face, bare)}
        bare += [face for face in standing if standing[face] == "bare"]
    found = _as_masked(to_cover, boxes, stated)
    counts = _counts(found, kept, bare, pixels, detector)
    if inspector.everyone:
        large = [face for face in found if face.box[2] - face.box[0] >= NARROWEST_ATTACKED]
        faces = [replace(face, person=f"{path} {n}", detected=face.box) for n, face in enumerate(large)]
        faces += [replace(face, person=None) for face in boxes if not face.kept and face not in large]
    frame = Frame(path, faces, size, kept=pixels, original=clear if original else None)
    inspected = Inspected(
        [frame.shrunken(inspector.files)], examine_picture(path, pixels, inspector.known), bare, counts
    )
    if inspector.reads_text:
        given = (
            source.table.regions.get(path, []) if source.table and not source.table.is_outdated(path) else []
        )
        inspected = _with_text(inspected, pixels, clear, [*given, *vouched])
    if not original:
        return inspected
    paired = pairing.is_pair(clear, pixels, [face.box for face in (*detected, *reviewed)])
    return replace(
        inspected,
        original=original,
        placement=placement,
        thumbnails=(resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)),
        doubtful=doubtful,
        paired="unproven" not in standing.values() and paired,
        excused=[
            (face, cut_out(pixels, face)) for face in standing if standing[face] not in ("bare", "stray")
        ],
        original_faces=[cut_out(clear, face) for face in detected],
        filled=(bool(found) or not is_filtered_anywhere(clear, pixels))
        and all(is_filled(clear, pixels, face.detected or face.box) for face in (*found, *frame.named)),
    )


def _sure(faces: list[Face]) -> list[Face]:
    return [face for face in faces if (face.score or 0) >= LEAST_FACE_SCORE]


def _still_kept(
    face: Face, path: Path, original: Path | None, clear: np.ndarray, pixels: np.ndarray, source: FaceSource
) -> bool:
    """A decision to keep a face holds for the pixels that it was made on: the release's, or else the original's."""
    if source.table and path in source.table.versions:
        if not source.table.is_outdated(path):
            return True
        if not original or version_of(original) not in source.table.versions[path]:
            return False
    return not original or is_intact(clear, pixels, face.box) or shows_through(clear, pixels, face)


def _laid_over(
    original: Path, released: np.ndarray, inspector: Inspector
) -> tuple[np.ndarray, np.ndarray | None, list[Region]]:
    """The original in the release's frame, its placement there, and the boxes that its review folder vouches for."""
    clear = read_picture(original)
    height, width = released.shape[:2]
    placement = pairing.placement(clear, released)
    reviewed = inspector.reviewed.regions(original) if placement is None else []
    boxes = [one.moved(width / clear.shape[1], height / clear.shape[0]) for one in reviewed]
    return pairing.placed(clear, placement, (width, height)), placement, boxes


def _on_people(faces: list[Face], pixels: np.ndarray, inspector: Inspector) -> list[Face]:
    """Without those that would count as faces, but are on nobody, or are specks in a distant crowd."""
    large = [face for face in _sure(faces) if extent(face.box) >= _SPECK]
    likely = SecondOpinion(pixels, inspector.people, AUDIT_SIDE).likely(large)
    return [face for face in faces if face in likely or (face.score or 0) < LEAST_FACE_SCORE]


def _with_text(
    inspected: Inspected, pixels: np.ndarray, clear: np.ndarray, listed: Sequence[Region]
) -> Inspected:
    """A decision to keep a line holds only where the release shows what it was made on."""
    places = {one.box: window(one.box, pixels.shape) for one in listed if one.kind == TEXT and one.kept}
    kept = [box for box, place in places.items() if not differs_anywhere(clear[place], pixels[place])]
    return replace(inspected, text=legible_text(pixels, kept), text_kept=len(kept))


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
    visible = sum(not face.doubtful and face.keep != "dismissed" for face in kept)
    added = sum(not is_among(face, found) for face in _sure(bare))  # that only the release shows
    return FaceCounts(
        faces=len(found) + added + visible,
        kept=visible,
        uncovered=len(found) + added - len(covered),
        still_detectable=sum(bool(detector and face_at(pixels, face.box, detector)) for face in covered),
    )
