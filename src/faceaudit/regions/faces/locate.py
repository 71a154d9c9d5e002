"""Where a picture's faces are: by a detector, by a table of boxes, or by convention."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from faceaudit.data.people import owners_in
from faceaudit.data.pictures import is_video, picture_shape, read_picture, read_shrunken
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.options import PathLike
from faceaudit.regions.boxes import BoxTable, read_boxes
from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Box, area, central_box, square
from faceaudit.regions.region import Face, faces_among

MODES = ("centre", "whole", "detect")
_PORTRAIT_SIDE = 640  # a portrait's face is large, so a coarse copy finds it at a fraction of the cost
_DECODED_SIDE = 512  # a large JPEG is first decoded at a fraction of its size, but no smaller
_CLOSE_SIDE, _CLOSE_CONTEXT = 128, 1.6


@dataclass(frozen=True)
class FaceSource:
    """The option `--faces`."""

    mode: str  # one of `MODES`, or table
    detector: FaceDetector | None = None
    table: BoxTable | None = None

    @classmethod
    def of(
        cls,
        faces: PathLike,
        detector: FaceDetector | None,
        folders: Sequence[Path],
        modes: Sequence[str] = MODES,
    ) -> Self:
        mode = "centre" if faces == "center" else str(faces)
        loaded = detector or (FaceDetector() if mode == "detect" else None)
        if mode in modes:
            return cls(mode, loaded)
        if not Path(faces).exists():
            raise InputError(
                f"--faces is `{'`, `'.join(modes)}` or a table's file, and {faces} does not exist."
            )
        return cls("table", loaded, read_boxes(Path(faces), folders))

    def within(self, folder: Path) -> FaceSource:
        """A table may describe group photos only, and leave a gallery of portraits to the usual means."""
        if self.table and not any(path.is_relative_to(folder) for path in self.table.regions):
            return FaceSource("detect" if self.detector else "centre", self.detector)
        return self


def locate(
    path: Path,
    pixels: np.ndarray,
    source: FaceSource,
    person: str | None = None,
    detected: Sequence[Face] | None = None,
) -> Frame:
    """The picture with its faces. The main one is `person`'s, unless a table names people.

    `detected` spares the search, if the caller has made it.
    """
    size = pixels.shape[1], pixels.shape[0]
    if source.table:
        faces = faces_among(source.table.of(path, *size) or [])
        if faces and not source.table.names_people:
            main = max(faces, key=lambda face: area(face.box))
            faces = [replace(face, person=person) if face is main else face for face in faces]
        return Frame(path, faces, size, kept=pixels)
    if detected is None:
        detected = source.detector.detect(pixels) if source.detector else []
    found = _by_prominence(detected, pixels)
    if source.mode == "detect":
        faces = [
            replace(face, person=None if index else person, detected=face.box)
            for index, face in enumerate(found)
        ]
    else:
        box = central_box(*size) if source.mode == "centre" else (0, 0, *size)
        faces = [Face(box, person, found[0].box if found else None)]
    return Frame(path, faces, size, kept=pixels)


def locate_people(folder: Path, source: FaceSource, label: str) -> list[Frame]:
    """Every picture of a folder of people, as a working copy. One with no face found has no faces."""
    owners = {path: person for path, person in owners_in(folder).items() if not is_video(path)}
    source = source.within(folder)

    def located(path: Path, at_least: int | None) -> Frame:
        pixels = read_picture(path, at_least)
        reduced = at_least and min(pixels.shape[:2]) >= at_least
        scale = max(pixels.shape[:2]) / max(picture_shape(path)) if reduced else 1.0
        return replace(locate(path, pixels, source, owners[path]), scale=scale)

    def read(path: Path) -> Frame:
        frame = located(path, None if source.table else _DECODED_SIDE)
        if frame.scale < 1 and source.mode == "detect" and not frame.has_enough_detail:
            frame = located(path, None)
        return frame.shrunken(len(owners))

    return list(tracked(label, read, owners))


def main_face(pixels: np.ndarray, detector: FaceDetector) -> Face | None:
    """Whom a portrait is of."""
    coarse = read_shrunken(pixels, _PORTRAIT_SIDE)
    if faces := _by_prominence(detector.detect(coarse), coarse):
        face = faces[0].moved(pixels.shape[1] / coarse.shape[1], pixels.shape[0] / coarse.shape[0])
        rough = coarse is not pixels and faces[0].box[2] - faces[0].box[0] < _CLOSE_SIDE / _CLOSE_CONTEXT
        return (rough and face_at(pixels, face.box, detector)) or face
    return None if coarse is pixels else next(iter(_by_prominence(detector.detect(pixels), pixels)), None)


def face_at(pixels: np.ndarray, box: Box, detector: FaceDetector) -> Face | None:
    """The face that a close look finds at this box."""
    left, top, right, _ = around = square(box, _CLOSE_CONTEXT)
    scale = (right - left) / _CLOSE_SIDE
    for seen in detector.detect(cropped(pixels, around, _CLOSE_SIDE)):
        face = seen.moved(scale, scale, left, top)
        middle = np.mean(np.asarray(face.landmarks), axis=0)
        if (middle > box[:2]).all() and (middle < box[2:]).all():
            return face
    return None


def _by_prominence(faces: Sequence[Face], pixels: np.ndarray) -> list[Face]:
    """The largest, surest and most central first."""

    def prominence(face: Face) -> float:
        x1, y1, x2, y2 = face.box
        off_centre = np.hypot((x1 + x2) / pixels.shape[1] - 1, (y1 + y2) / pixels.shape[0] - 1)
        return area(face.box) * (face.score or 1) / (1 + off_centre) ** 2

    return sorted(faces, key=prominence, reverse=True)
