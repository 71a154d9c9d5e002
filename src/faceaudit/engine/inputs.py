"""Pictures as a model takes them. Every picture that any model sees is decoded, aligned and fitted here."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import Change, Picture, read_fitted, read_picture, read_shrunken
from faceaudit.execution.progress import note
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Preprocessing
from faceaudit.options import PathLike
from faceaudit.regions.faces.align import aligned, boxed, is_aligned
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import main_face

_ALIGNED_FROM = 1024  # a large JPEG is decoded no smaller, since its face may be a small part of it
_KEPT_SIDE, _KEPT_EYES = 600, 100  # a kept copy holds twice what the usual inputs need, whole or aligned


class InputReader:
    """It remembers where each file's face is, so that no file is searched twice."""

    def __init__(self, detector: PathLike | None) -> None:
        self._detector = detector
        self._landmarks: dict[Path, np.ndarray | None] = {}
        self._kept: dict[Path, np.ndarray] = {}

    @cached_property
    def detector(self) -> FaceDetector:
        return FaceDetector(self._detector)

    def reading(
        self, preprocessing: Preprocessing, change: Change | None = None
    ) -> Callable[[Picture], np.ndarray]:
        """A function for any thread, to uint8 RGB of the model's size. A picture with no face gets the plain crop."""
        detector = self.detector if preprocessing.align != "none" else None
        at_least = max(2 * max(preprocessing.size), _ALIGNED_FROM if detector else 0)

        def read(picture: Picture) -> np.ndarray:
            pixels = self._kept.get(picture) if isinstance(picture, Path) else None
            pixels = read_picture(picture, at_least) if pixels is None else pixels
            return fitted(pixels, self._search(picture, pixels) if detector else None, preprocessing, change)

        return read

    def keep(self, photos: Iterable[Path], size: tuple[int, int], search: bool) -> None:
        """Hold a decoded copy of photos that will be read many times, at up to `size` and, with `search`, aligned."""

        def copy(photo: Path) -> np.ndarray:
            side = max(_KEPT_SIDE, 2 * max(size))
            pixels = read_picture(photo, max(side, _ALIGNED_FROM * search))
            scale = side / min(pixels.shape[:2])
            if search and (shares := self._search(photo, pixels)) is not None:
                eyes = math.hypot(*(shares[1] - shares[0]) * pixels.shape[1::-1])
                scale = max(scale, _KEPT_EYES / max(eyes, 1))
            return read_shrunken(pixels, round(scale * max(pixels.shape[:2])))

        fresh = [photo for photo in dict.fromkeys(photos) if photo not in self._kept]
        self._kept |= zip(fresh, prefetch(copy, fresh), strict=True)

    def is_aligned(self, photo: Path) -> bool:
        """Whether a kept photo is an aligned crop already."""
        shape = self._kept[photo].shape[:2]
        shares = self.landmarks(photo)
        return shares is not None and is_aligned(shares * shape[::-1], shape)

    def landmarks(self, photo: Path) -> np.ndarray | None:
        """Those of a photo that has been searched, as shares of its width and height."""
        return self._landmarks.get(photo)

    def faceless(self, pictures: Iterable[Picture]) -> list[Path]:
        """Those that were searched in vain."""
        searched = (photo for photo in pictures if isinstance(photo, Path) and photo in self._landmarks)
        return [photo for photo in searched if self._landmarks[photo] is None]

    def _search(self, picture: Picture, pixels: np.ndarray) -> np.ndarray | None:
        if isinstance(picture, Path) and picture in self._landmarks:
            return self._landmarks[picture]
        face = main_face(pixels, self.detector)
        shares = np.asarray(face.landmarks) / pixels.shape[1::-1] if face else None
        if isinstance(picture, Path):
            self._landmarks[picture] = shares
        return shares


def fitted(
    pixels: np.ndarray, shares: np.ndarray | None, preprocessing: Preprocessing, change: Change | None = None
) -> np.ndarray:
    """The model's input, aligned if the landmarks are given as `shares` of the picture. `change` follows the warp."""
    crop = preprocessing.crop
    if shares is not None:
        landmarks, crop = shares * pixels.shape[1::-1], 1.0
        # Warping an aligned crop again would only blur it and add the detector's error.
        narrower = pixels.shape[1] * preprocessing.size[0] < pixels.shape[0] * preprocessing.size[1]
        if preprocessing.align == "box":
            pixels = boxed(pixels, landmarks, preprocessing.size)
        elif narrower or not is_aligned(landmarks, pixels.shape):
            pixels = aligned(pixels, landmarks, preprocessing.size)
    return read_fitted(change(pixels) if change else pixels, preprocessing.size, crop)


def tell_of_faceless(reader: InputReader, pictures: Sequence[Picture]) -> None:
    if count := len(reader.faceless(pictures)):
        note(
            f"No face was found in {count} of {len(pictures)} pictures, so they were cropped without aligning."
        )
