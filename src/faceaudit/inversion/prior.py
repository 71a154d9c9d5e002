"""What an attacker knows of faces: eigenfaces of strangers, framed as the target takes its input."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from scipy.linalg import eigh

from faceaudit.engine.inputs import InputReader
from faceaudit.errors import InputError
from faceaudit.execution.progress import tracked
from faceaudit.models.model import Preprocessing
from faceaudit.options import PathLike
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.align import similarity, template
from faceaudit.regions.faces.detect import FaceDetector, default_detector
from faceaudit.regions.faces.locate import main_face
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.target import Target

SIDE = 64
_COMPONENTS = 600
_SAMPLE = 64  # photos, which show where the target has its faces
_MIRRORED = [1, 0, 2, 4, 3]  # each landmark's counterpart


@dataclass(frozen=True, eq=False)
class Canvas:
    """The target's input, with every face moved to one place."""

    size: tuple[int, int]  # height, width
    read: Callable[[Path], np.ndarray]
    landmarks: np.ndarray | None  # (5, 2), or None if the detector finds no faces on it
    detector: FaceDetector | None  # None where reading has aligned the face, or nothing can

    @classmethod
    def of(cls, target: Target, photos: Sequence[Path], detector: PathLike | None) -> Self:
        finder = FaceDetector(detector) if detector else default_detector()
        if isinstance(target, LocalTarget):
            reader, fed = target.engine.reader, target.found.preprocessing
        else:
            reader = InputReader(detector)
            fed = Preprocessing((112, 112), align="arcface" if finder else "none")
        plain = cls(fed.size, reader.reading(fed), None, None)
        if fed.align == "arcface":
            return replace(plain, landmarks=template(fed.size))
        sample = photos[:: len(photos) // _SAMPLE + 1]
        faces = [face for photo in sample if finder and (face := main_face(plain.read(photo), finder))]
        if 2 * len(faces) < len(sample):
            return plain
        usual = np.median([face.landmarks for face in faces], axis=0)
        mirrored = usual[_MIRRORED] * (-1, 1) + (fed.size[1] - 1, 0)
        return replace(plain, landmarks=(usual + mirrored) / 2, detector=finder)

    def place(self, photo: Path) -> np.ndarray:
        """uint8 of shape (SIDE, SIDE, 3)."""
        pixels = self.read(photo)
        if self.detector and (face := main_face(pixels, self.detector)):
            warp = similarity(np.asarray(face.landmarks), self.landmarks)
            pixels = cv2.warpAffine(pixels, warp, self.size[::-1], borderMode=cv2.BORDER_REPLICATE)
        return resized(pixels, (SIDE, SIDE))


@dataclass(frozen=True, eq=False)
class Prior:
    """A face is `mean + code @ basis`: its left half, since symmetry removes most of pose and light."""

    canvas: Canvas
    mean: np.ndarray  # (pixels,)
    basis: np.ndarray  # (components, pixels), each as long as the strangers vary along it
    codes: np.ndarray  # the strangers', shape (strangers, components), with a variance of 1

    @classmethod
    def learnt(cls, canvas: Canvas, strangers: Sequence[Path]) -> Self:
        rows = _halves(canvas, strangers, "Learning faces")
        mean = rows.mean(axis=0)
        rows -= mean
        squares, axes = eigh(rows @ rows.T, subset_by_index=(max(0, len(rows) - _COMPONENTS), len(rows) - 1))
        if squares[-1] < 1:
            raise InputError("The photos of strangers are all one picture. Give photos of many people.")
        codes = axes[:, squares > 1e-5 * squares[-1]][:, ::-1] * np.float32(len(rows) ** 0.5)
        return cls(canvas, mean, codes.T @ rows / len(rows), codes)

    @property
    def spread(self) -> np.ndarray:
        return np.linalg.norm(self.basis, axis=1)

    def encode(self, photos: Sequence[Path]) -> np.ndarray:
        return (_halves(self.canvas, photos, "") - self.mean) @ self.basis.T / self.spread**2

    def draw(self, codes: np.ndarray) -> np.ndarray:
        """uint8 pictures of the canvas's size."""
        left = (self.mean + codes @ self.basis).astype(np.float32).reshape(-1, SIDE, SIDE // 2, 3)
        whole = np.concatenate([left, left[:, :, ::-1]], axis=2)
        sized = (cv2.resize(face, self.canvas.size[::-1], interpolation=cv2.INTER_CUBIC) for face in whole)
        return np.stack([face.round().clip(0, 255).astype(np.uint8) for face in sized])


def answers(target: LocalTarget, pictures: np.ndarray, label: str = "") -> np.ndarray:
    """The target's outputs for pictures that are framed as its input already."""
    return target.engine.run(
        list(pictures), label, replace(target.found.preprocessing, align="none", crop=1.0)
    )


def _halves(canvas: Canvas, photos: Sequence[Path], label: str) -> np.ndarray:
    faces = np.stack(list(tracked(label, canvas.place, photos)))
    left, right = faces[:, :, : SIDE // 2], faces[:, :, ::-1][:, :, : SIDE // 2]
    return np.add(left, right, dtype=np.float32).reshape(len(faces), -1) / 2
