"""Inspecting one released picture."""

from dataclasses import replace
from pathlib import Path

from faceaudit.data.pictures import read_picture
from faceaudit.faces.crops import resized
from faceaudit.faces.exhaustive import detect_exhaustively
from faceaudit.faces.frames import Face, Frame
from faceaudit.faces.geometry import central_box
from faceaudit.faces.locate import face_at, locate
from faceaudit.redaction.audit.release_checks import originals as pairing
from faceaudit.redaction.audit.release_checks.inspected import (
    SURE,
    FaceCounts,
    Inspected,
    Inspector,
    is_among,
)
from faceaudit.redaction.audit.release_checks.metadata.examine import examine_picture
from faceaudit.redaction.audit.release_checks.untouched import (
    differs_anywhere,
    is_unchanged,
    looks_clear,
    shows_through,
)

_NARROWEST = 12  # pixels; a recogniser can tell no smaller faces apart


def inspect_picture(path: Path, original: Path | None, owner: str | None, inspector: Inspector) -> Inspected:
    source, detector = inspector.source, inspector.source.detector
    clear = pixels = read_picture(path)
    size, where, boxes = (pixels.shape[1], pixels.shape[0]), None, None
    if original:
        clear = read_picture(original)
        where = pairing.placement(clear, pixels)
        if where is None and (boxes := inspector.reviewed.boxes(original)):
            boxes = [face.moved(size[0] / clear.shape[1], size[1] / clear.shape[0]) for face in boxes]
        clear = pairing.placed(clear, where, size)
    detected = detect_exhaustively(detector, clear) if detector else []
    faces = list(locate(path, clear, source, owner, detected).faces)
    boxes = faces if source.table else boxes or []
    sure, kept = (
        [face for face in detected if (face.score or 0) >= SURE],
        [face for face in boxes if face.kept],
    )
    stated = [face for face in boxes if not face.kept and (face.score or 1) >= SURE]
    missed = [face for face in sure if not is_among(face, kept) or is_among(face, stated)]
    if not faces and source.mode == "detect" and not inspector.everyone:
        faces = [Face(central_box(*size), owner)]  # a good redaction hides the face from the detector too
    faces = [
        f
        for f in faces
        if not (f.kept or (not source.table and is_among(replace(f, box=f.detected or f.box), kept)))
    ]
    if not original:
        bare, doubtful = [face for face in missed if looks_clear(pixels, face.box)], False
    elif sure or source.table or (detector and not inspector.has_gallery):
        listed = [face for face in faces if not is_among(face, missed)] if source.table else []
        bare, doubtful = [face for face in (*missed, *listed) if shows_through(clear, pixels, face)], False
    else:  # a central box is only a guess at the face
        bare = [face for face in faces if is_unchanged(clear, pixels, face.box)]
        doubtful = bool(bare) and differs_anywhere(clear, pixels)
        bare = [] if doubtful else bare
    # A box of the table stands for a face that it covers, so that the attacker sees the mask that was painted.
    found = [
        f for f in boxes if f in stated or (not f.kept and is_among(f, missed) and not is_among(f, stated))
    ]
    found += [face for face in missed if not is_among(face, found)]
    covered = [face for face in found if not is_among(face, bare)]
    visible = sum(not face.doubtful for face in kept)
    detectable = sum(bool(face_at(pixels, face.box, detector)) for face in covered) if detector else 0
    if inspector.everyone:
        large = [face for face in found if face.box[2] - face.box[0] >= _NARROWEST]
        faces = [replace(face, person=f"{path} {n}", detected=face.box) for n, face in enumerate(large)]
        faces += [replace(face, person=None) for face in boxes if not face.kept and face not in large]
    return Inspected(
        [Frame(path, faces, size, kept=pixels).shrunken(inspector.files)],
        examine_picture(path, pixels, inspector.known),
        bare,
        FaceCounts(len(found) + visible, visible, len(found) - len(covered), detectable),
        original,
        where,
        (resized(pixels, pairing.COMPARED_SIZE), resized(clear, pairing.COMPARED_SIZE)) if original else None,
        doubtful,
    )
