"""Where each part of a face lies: from segmentation masks or, coarsely, from a detector's landmarks."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from faceaudit.data.decoding import opened
from faceaudit.data.files import name_key
from faceaudit.data.pictures import list_pictures
from faceaudit.errors import InputError
from faceaudit.regions.region import Face

# A region's name to a boolean map of shape (height, width). Each pixel is in exactly one.
type Regions = dict[str, np.ndarray]

# CelebAMask-HQ's classes in the order of its label maps, where a later one is painted over an earlier one.
_PARTS = {
    "background": "background", "skin": "skin", "nose": "nose", "eye_g": "eyeglasses", "l_eye": "eyes",
    "r_eye": "eyes", "l_brow": "eyebrows", "r_brow": "eyebrows", "l_ear": "ears", "r_ear": "ears",
    "mouth": "mouth", "u_lip": "mouth", "l_lip": "mouth", "hair": "hair", "hat": "hat", "ear_r": "ears",
    "neck_l": "neck", "neck": "neck", "cloth": "clothes",
}  # fmt: skip


class SegmentationMasks:
    """A label map per photo (`12.png`), or the data set's own file per part (`00012_hair.png`)."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, dict[str, Path]] = defaultdict(dict)
        for file in list_pictures(folder):
            stem = name_key(file.stem)
            part = max((part for part in _PARTS if stem.endswith(f"_{part}")), key=len, default="")
            if self._files[stem.removesuffix(f"_{part}").lstrip("0")].setdefault(part, file) != file:
                raise InputError(f"{folder} has two masks named {file.name}. Give each photo its own name.")

    def regions(self, photo: Path) -> Regions:
        files = self._files.get(name_key(photo.stem).lstrip("0"))
        if not files:
            raise InputError(f"{self._folder} has no mask for {photo}. Name it {photo.stem}.png.")
        labels = _read(files[""]) if "" in files else np.zeros_like(_read(next(iter(files.values()))))
        if labels.max() >= len(_PARTS):
            raise InputError(
                f"{files['']} is no label map: CelebAMask-HQ's classes are 0 to 18. Save the class numbers."
            )
        for index, part in enumerate(_PARTS):
            if part in files:
                labels[_read(files[part]) > 0] = index
        names = np.array(list(_PARTS.values()))
        return {name: (names == name)[labels] for name in dict.fromkeys(_PARTS.values())}


def _read(path: Path) -> np.ndarray:
    return np.atleast_3d(opened(path, np.array))[..., 0].astype(np.int32)


def landmark_regions(face: Face, shape: tuple[int, ...]) -> Regions:
    """Ellipses around the landmarks. Hair cannot be told from background, so `around the face` holds both."""
    y, x = np.mgrid[: shape[0], : shape[1]] + 0.5
    left, top, right, bottom = face.box
    width, height = right - left, bottom - top
    marks = np.asarray(face.landmarks)
    eyes, nose, mouth = marks[:2], marks[2], marks[3:].mean(axis=0)

    def ellipse(centre: np.ndarray, across: float, down: float) -> np.ndarray:
        return ((x - centre[0]) / (across * width)) ** 2 + ((y - centre[1]) / (down * height)) ** 2 <= 1

    middle = np.array([left + right, top + bottom]) / 2
    layers = {
        "background": np.ones(x.shape, bool),
        "around the face": ellipse(middle - (0, 0.1 * height), 0.8, 0.7),
        "skin": ellipse(middle, 0.5, 0.5),
        "nose": ellipse(nose - (0, 0.03 * height), 0.13, 0.11),
        "mouth": ellipse(mouth, 0.24, 0.08),
        "eyes": ellipse(eyes[0], 0.16, 0.09) | ellipse(eyes[1], 0.16, 0.09),
    }
    uppermost = np.max([index * layer for index, layer in enumerate(layers.values())], axis=0)
    return {name: uppermost == index for index, name in enumerate(layers)}
