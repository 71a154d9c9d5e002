"""The source photos: their seeded order, and how they are cropped."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.files import fingerprint, name_within
from faceaudit.data.pictures import list_pictures, read_fitted, read_picture
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.regions.crops import padded
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import main_face

MARGIN = 0.2  # of the face's longer side, all round: the hair and the chin are in, as in aligned portraits


def tuple_name(source: str, seed: int) -> str:
    """Sorting by this shuffles the photos, and a photo's name does not depend on which others there are."""
    return hashlib.sha256(f"{seed}/{source}".encode(errors="surrogateescape")).hexdigest()[:12]


def seeded_photos(folder: Path, seed: int) -> dict[str, Path]:
    """Every photo by the name that its tuple will have, in the order in which they are taken."""
    photos = {tuple_name(name_within(folder, path), seed): path for path in list_pictures(folder)}
    if not photos:
        raise InputError(f"{folder} holds no pictures. Give --photos a folder of portraits.")
    return dict(sorted(photos.items()))


@dataclass(frozen=True)
class PhotoCrop:
    """A photo's central square or, with a detector, a square around its main face."""

    detector: FaceDetector | None = None
    margin: float = MARGIN

    @classmethod
    def of(cls, detector: PathLike | None, margin: float | None) -> PhotoCrop:
        if detector is None:
            if margin is not None:
                raise InputError("--margin frames a detected face. Add --detector, or drop --margin.")
            return cls()
        if margin is not None and not 0 <= margin <= 2:
            raise InputError(
                f"--margin is a share of the face's size from 0 to 2, such as {MARGIN}, not {margin}."
            )
        return cls(FaceDetector(detector), MARGIN if margin is None else margin)

    def description(self) -> dict[str, Any] | None:
        if self.detector is None:
            return None
        return {"detector": fingerprint([self.detector.path]), "margin": self.margin}

    def read(self, photo: Path, side: int) -> np.ndarray:
        """Pixels of shape (side, side, 3). Raises `InputError` for a photo that cannot serve."""
        if self.detector is None:
            return read_fitted(photo, (side, side))
        pixels = read_picture(photo, at_least=max(1024, 4 * side))
        if (face := main_face(pixels, self.detector)) is None:
            raise InputError(f"No face was found in {photo}.")
        low, high = np.reshape(face.box, (2, 2))
        length = max(1, round(max(high - low) * (1 + 2 * self.margin)))
        # There is more of a head above the face than below it.
        left, top = np.rint((low + high - length) / 2 - (0, 0.05 * length))
        return read_fitted(padded(pixels, (left, top, left + length, top + length)), (side, side))
