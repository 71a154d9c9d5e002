"""Where the faces of an audit's pictures are: `--faces centre|whole|detect|FILE`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.data.people import read_people
from faceaudit.data.pictures import open_picture, read_picture
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.models.detector import Face, FaceDetector
from faceaudit.options import PathLike
from faceaudit.redaction.boxes import Boxes, read_boxes
from faceaudit.redaction.photos import Photo, Spot, resized, thumbnail_of
from faceaudit.redaction.regions import Box, area, central_box

# No attacker looks at a face wider than this, so larger ones are worked on in a shrunken copy.
_FACE_WIDTH = 160
_KEPT_BYTES = 400 * 2**20  # per folder; beyond it, pictures are read again when needed


@dataclass(frozen=True)
class Locator:
    mode: str  # centre, whole, detect or table
    detector: FaceDetector | None = None
    table: Boxes | None = None

    @classmethod
    def of(
        cls, faces: PathLike, detector: PathLike | FaceDetector | None, folders: Sequence[Path]
    ) -> "Locator":
        mode = "centre" if faces == "center" else str(faces)
        if not isinstance(detector, FaceDetector) and (detector is not None or mode == "detect"):
            detector = FaceDetector(detector)
        if mode in ("centre", "whole", "detect"):
            return cls(mode, detector)
        if not Path(faces).exists():
            raise InputError(
                f"--faces is `centre`, `whole`, `detect` or a table's file, and {faces} does not exist."
            )
        return cls("table", detector, read_boxes(Path(faces), folders))

    def within(self, folder: Path) -> "Locator":
        """A table may describe group photos only, and leave a gallery of portraits to the usual means."""
        if self.table and not any(path.is_relative_to(folder) for path in self.table.spots):
            return Locator("detect" if self.detector else "centre", self.detector)
        return self

    def read(self, folder: Path, label: str) -> list[Photo]:
        """Every picture of a folder of people. One with no face found has no spots."""
        owners, locator = owners_in(folder), self.within(folder)
        return list(tracked(label, lambda path: locator._read(path, owners), owners))

    def _read(self, path: Path, owners: Mapping[Path, str]) -> Photo:
        small = self.mode in ("centre", "whole")
        pixels, scale = read_picture(path, at_least=512 if small else None), 1.0
        if small and min(pixels.shape[:2]) >= 512:
            with open_picture(path) as image:
                scale = max(pixels.shape[:2]) / max(image.size)
        spots = self.spots(path, pixels, owners[path], [] if self.table else self.faces(pixels))
        return working_copy(path, pixels, spots, len(owners), scale)

    def faces(self, pixels: np.ndarray) -> list[Face]:
        return self.detector.detect(pixels) if self.detector else []

    def spots(self, path: Path, pixels: np.ndarray, owner: str | None, faces: Sequence[Face]) -> list[Spot]:
        """Unless a table names people, the picture's main face is its folder's person."""
        height, width = pixels.shape[:2]
        if self.table:
            spots = self.table.of(path, width, height) or []
            if self.table.names_people or not spots:
                return spots
            main = max(spots, key=lambda spot: area(spot.box))
            return [replace(spot, person=owner) if spot is main else spot for spot in spots]
        faces = sorted(faces, key=lambda face: -_prominence(face, width, height))
        if self.mode == "detect":
            return [Spot(face.box, None if index else owner, face.box) for index, face in enumerate(faces)]
        box = central_box(width, height) if self.mode == "centre" else (0, 0, width, height)
        return [Spot(box, owner, faces[0].box if faces else None)]


def owners_in(folder: Path) -> dict[Path, str]:
    """Each picture with the person whom its folder, or in a flat folder its name, stands for."""
    return {path: person for person, paths in read_people(folder).items() for path in paths}


def working_copy(
    path: Path, pixels: np.ndarray, spots: Sequence[Spot], among: int, scale: float = 1.0
) -> Photo:
    boxes = [box for spot in spots if spot.person is not None for box in (spot.box, spot.detected) if box]
    shrink = min(1.0, _FACE_WIDTH / min((box[2] - box[0] for box in boxes), default=pixels.shape[1]))
    width, height = (max(1, round(side * shrink)) for side in pixels.shape[1::-1])
    across, down = width / pixels.shape[1], height / pixels.shape[0]

    def shrunk(box: Box) -> Box:
        return box[0] * across, box[1] * down, box[2] * across, box[3] * down

    spots = [
        replace(spot, box=shrunk(spot.box), detected=spot.detected and shrunk(spot.detected))
        for spot in spots
    ]
    pixels, fits = resized(pixels, (width, height)), 3 * width * height * among <= _KEPT_BYTES
    return Photo(path, spots, (width, height), scale * shrink, pixels if fits else None, thumbnail_of(pixels))


def _prominence(face: Face, width: int, height: int) -> float:
    x1, y1, x2, y2 = face.box
    off_centre = np.hypot((x1 + x2) / width - 1, (y1 + y2) / height - 1)
    return area(face.box) * face.score / (1 + off_centre) ** 2
