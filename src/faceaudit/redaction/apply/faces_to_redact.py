"""The faces that `redact` covers: every one that a detector suspects, or that a table lists."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import picture_shape, read_picture
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.faces.boxes import FINGERPRINT
from faceaudit.faces.frames import Face, Frame
from faceaudit.faces.locate import FaceSource, locate
from faceaudit.faces.turns import detect_any_way_up
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.table import Method

_LEAST_BEST_SCORE = 0.3  # most pictures of nobody raise false alarms up to about here


def face_source(faces: PathLike, detector: PathLike | None, threshold: float, folder: Path) -> FaceSource:
    source = FaceSource.of(
        faces, detector if str(faces) == "detect" else None, [folder], threshold, ["detect"]
    )
    if source.table and source.table.unmatched:
        raise InputError(
            f"{faces} has boxes for files that are not in {folder}: {some(source.table.unmatched, 3)}. A slip in a "
            "name would leave that face visible, so correct or remove those rows."
        )
    return source


def check_sizes(source: FaceSource, outputs: dict[Path, Path]) -> None:
    """Where a table has no fingerprints, the earlier output still shows the size that its boxes were drawn on."""
    versions = source.table.versions if source.table else {}
    for path, output in outputs.items():
        with suppress(InputError):  # an unreadable picture is held back when its turn comes
            if path not in versions and sorted(picture_shape(output)) != sorted(picture_shape(path)):
                break
    else:
        return
    raise InputError(
        f"{path} has changed its size since its boxes were found, so they would miss its faces. Correct them and "
        f"delete {output}, or move the table away to search again."
    )


def find(
    path: Path, source: FaceSource, mask: Mask, known: Frame | None = None
) -> tuple[Frame | None, np.ndarray]:
    """The frame is None if no face was found, and has no faces if a table says that there is none."""
    pixels = read_picture(path)
    if known:
        return known, pixels
    if source.table and source.table.is_outdated(path):
        raise InputError(
            f"{path} has changed since its boxes were found. Check them, then clear its `{FINGERPRINT}`."
        )
    if source.table or not source.detector:
        frame = replace(locate(path, pixels, source), kept=None)
        return frame if source.table and path in source.table.faces else None, pixels
    size = pixels.shape[1], pixels.shape[0]
    # Rounded as the table of boxes will be, so that it gives the same pictures when it is fed back.
    faces = [
        Face(
            tuple(np.round(mask.upright_box(face.box, face.turns)).clip(0, size * 2).tolist()),
            score=round(face.score or 0, 2),
        )
        for face in detect_any_way_up(source.detector, pixels)
    ]
    faces = [face for face in faces if min(face.box[2] - face.box[0], face.box[3] - face.box[1]) > 1]
    believed = any((face.score or 0) >= _LEAST_BEST_SCORE for face in faces)
    return Frame(path, faces, size) if believed else None, pixels


def find_all(
    paths: Sequence[Path], source: FaceSource, mask: Mask, method: Method, folder: Path
) -> tuple[dict[Path, Frame], list[str]]:
    """Every face, for a method that needs the whole set, and any note. k-same also needs to know who is who."""

    def attempt(path: Path) -> Frame | None:
        try:
            return find(path, source, mask)[0]
        except (InputError, OSError):
            return None  # reported when its turn comes to be written

    frames = [frame for frame in prefetch(attempt, paths) if frame]
    if not method.kind.averages or (source.table and source.table.names_people):
        return {frame.path: frame for frame in frames}, []
    # The coarsest guess that gives k people is the safest: it keeps one person's faces out of one average.
    faces = [
        (frame.path.relative_to(folder), face)
        for frame in frames
        for face in frame.faces
        if not face.doubtful
    ]
    guesses = {
        "subfolder": [name.parts[0] if name.parent.parts else "" for name, _ in faces],
        "picture": [str(name) for name, _ in faces],
        "face": [str(index) for index in range(len(faces))],
    }
    unit = next((unit for unit, people in guesses.items() if len(set(people)) >= (method.size or 0)), "face")
    named = {
        face: replace(face, person=person) for (_, face), person in zip(faces, guesses[unit], strict=True)
    }
    frames = [replace(frame, faces=[named.get(face, face) for face in frame.faces]) for frame in frames]
    guess = (
        f"k-same took each {unit} for a different person. Its 1/k bound holds only if that is true; otherwise fill "
        "in the `person` column of the table of boxes."
    )
    return {frame.path: frame for frame in frames}, [guess]
