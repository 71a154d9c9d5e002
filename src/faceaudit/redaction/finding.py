"""The faces that `redact` covers: every one that a detector suspects, or that a table lists."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.models.detector import FaceDetector
from faceaudit.options import PathLike
from faceaudit.redaction.boxes import Boxes, read_boxes
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.photos import Photo, Spot

Finder = FaceDetector | Boxes

_LEAST_BEST_SCORE = 0.3  # most pictures of nobody raise false alarms up to about here


def finder_for(faces: PathLike, detector: PathLike | None, threshold: float, source: Path) -> Finder:
    if str(faces) == "detect":
        return FaceDetector(detector, threshold)
    if not Path(faces).exists():
        raise InputError(f"--faces is `detect` or a table's file, and {faces} does not exist.")
    table = read_boxes(Path(faces), [source])
    if table.unmatched:
        raise InputError(
            f"{faces} has boxes for files that are not in {source}: {some(table.unmatched, 3)}. A slip in a name "
            "would leave that face visible, so correct or remove those rows."
        )
    return table


def find(path: Path, finder: Finder, known: Photo | None = None) -> tuple[Photo | None, np.ndarray]:
    """The photo is None if no face was found, and has no spots if a table says that there is none."""
    pixels = read_picture(path)
    size = (pixels.shape[1], pixels.shape[0])
    if known:
        return known, pixels
    if isinstance(finder, Boxes):
        spots = finder.of(path, *size)
        return None if spots is None else Photo(path, spots, size), pixels
    # Rounded as the table of boxes will be, so that it gives the same pictures when it is fed back.
    boxes = [
        (np.round(face.box).clip(0, size * 2).tolist(), round(face.score, 2))
        for face in finder.detect(pixels)
    ]
    boxes = [(box, score) for box, score in boxes if min(box[2] - box[0], box[3] - box[1]) > 1]
    if not any(score >= _LEAST_BEST_SCORE for _, score in boxes):
        return None, pixels
    return Photo(path, [Spot(tuple(box), score=score) for box, score in boxes], size), pixels


def find_all(
    paths: Sequence[Path], finder: Finder, method: Method, source: Path
) -> tuple[dict[Path, Photo], list[str]]:
    """Every face, for a method that needs the whole set, and any note. k-same also needs to know who is who."""

    def attempt(path: Path) -> Photo | None:
        try:
            return find(path, finder)[0]
        except (InputError, OSError):
            return None  # reported when its turn comes to be written

    photos = [photo for photo in prefetch(attempt, paths) if photo]
    if method.kind.size != "K" or (isinstance(finder, Boxes) and finder.names_people):
        return {photo.path: photo for photo in photos}, []
    # The coarsest guess that gives k people is the safest: it keeps one person's faces out of one average.
    faces = [
        (photo.path.relative_to(source), spot)
        for photo in photos
        for spot in photo.spots
        if not spot.doubtful
    ]
    guesses = {
        "subfolder": [name.parts[0] if name.parent.parts else "" for name, _ in faces],
        "picture": [str(name) for name, _ in faces],
        "face": [str(index) for index in range(len(faces))],
    }
    unit = next((unit for unit, people in guesses.items() if len(set(people)) >= (method.size or 0)), "face")
    named = {
        spot: replace(spot, person=person) for (_, spot), person in zip(faces, guesses[unit], strict=True)
    }
    photos = [replace(photo, spots=[named.get(spot, spot) for spot in photo.spots]) for photo in photos]
    guess = (
        f"k-same took each {unit} for a different person. Its 1/k bound holds only if that is true; otherwise fill "
        "in the `person` column of the table of boxes."
    )
    return {photo.path: photo for photo in photos}, [guess]
