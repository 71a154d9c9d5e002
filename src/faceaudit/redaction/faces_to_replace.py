"""The faces of a whole set of pictures, for the methods that replace them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.search import Located
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import faces_among


def find_all(
    paths: Sequence[Path], finder: RegionFinder, method: Method, folder: Path
) -> tuple[dict[Path, tuple[Located, Frame]], list[str]]:
    """Every face to cover, for a method that needs the whole set, and any note. k-same must also know who is who."""

    def attempt(path: Path) -> tuple[Located, Frame] | None:
        with suppress(InputError, OSError):  # reported when its turn comes to be written
            found = finder.find(path, pixels := read_picture(path))
            return None if found.problem else (found, frame_to_cover(path, found, pixels))
        return None

    located = {pair[1].path: pair for pair in prefetch(attempt, paths) if pair}
    frames = [frame for _, frame in located.values()]
    if not method.kind.averages or any(face.person for frame in frames for face in frame.faces):
        return located, []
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
    return {frame.path: (located[frame.path][0], frame) for frame in frames}, [guess]


def frame_to_cover(path: Path, found: Located, pixels: np.ndarray) -> Frame:
    return Frame(
        path,
        [face for face in faces_among(found.regions) if not face.kept],
        (pixels.shape[1], pixels.shape[0]),
    )
