"""The ways in which attackers cut a person out of a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.faces.align import aligned
from faceaudit.faces.crops import cropped, resized
from faceaudit.faces.detect import FaceDetector
from faceaudit.faces.frames import Face, Frame
from faceaudit.faces.geometry import square
from faceaudit.faces.locate import FaceSource, face_at
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor, redacted
from faceaudit.redaction.methods.table import Method

VIEWS = ("face", "scene")
_EROSION = 0.04


@dataclass(frozen=True)
class Crop:
    views: tuple[str, ...]  # both, where the face is the whole picture
    suffix: str  # added to the names of the attacks that use it
    cut: Callable[[np.ndarray, Face, int], np.ndarray]  # pixels, face and side to a square picture


@dataclass(frozen=True, eq=False)
class Pictures:
    """Frames as somebody gets to see them. They are made on demand, so that only small crops stay in memory."""

    frames: Sequence[Frame]
    shown: Callable[[Frame], np.ndarray] = Frame.pixels

    def cut(self, crops: Sequence[Crop], side: int) -> list[np.ndarray]:
        """Per crop, uint8 of shape (named faces, side, side, 3)."""
        starts = np.cumsum([0] + [len(frame.named) for frame in self.frames])
        arrays = [np.empty((starts[-1], side, side, 3), np.uint8) for _ in crops]

        def fill(first: int) -> None:
            for frame, start in zip(self.frames[first : first + 16], starts[first:], strict=False):
                pixels = self.shown(frame)
                for row, face in enumerate(frame.named, start):
                    for crop, array in zip(crops, arrays, strict=True):
                        array[row] = crop.cut(pixels, face, side)

        list(prefetch(fill, range(0, len(self.frames), 16)))
        return arrays


def crops_for(mask: Mask, source: FaceSource) -> list[Crop]:
    """The face first, and then the scene from its widest crop to its tightest."""

    def masked(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
        window, inside = mask.pixels(face.box, pixels.shape, _EROSION)
        return resized(pixels[window] if inside.all() else pixels[window] * inside[..., None], (side, side))

    if source.mode == "whole" and mask.shape == "rectangle":
        crops = [Crop(VIEWS, "", masked)]
    else:
        whole = Crop(("scene",), "", lambda pixels, face, side: resized(pixels, (side, side)))
        crops = [Crop(("face",), "", masked), whole]
    if source.table or source.detector:
        crops.append(Crop(("scene",), "-head", _head))
    if source.detector:  # it may see past the mask, so it belongs to the scene
        crops.append(Crop(("scene",), "-aligned", partial(_aligned, detector=source.detector)))
    return crops


def _head(pixels: np.ndarray, face: Face, side: int) -> np.ndarray:
    return cropped(pixels, square(face.detected or face.box, 1.8), side)


def _aligned(pixels: np.ndarray, face: Face, side: int, detector: FaceDetector) -> np.ndarray:
    """By the landmarks that the picture itself shows, or else by the box."""
    box = face.detected or face.box
    if seen := face_at(pixels, box, detector):
        return aligned(pixels, np.asarray(seen.landmarks), (side, side))
    return cropped(pixels, square(box, 1.05), side)


def as_redacted(frames: Sequence[Frame], method: Method, redactor: Redactor, seed: int) -> Pictures:
    redact_patch = method.prepare(frames, redactor, seed)
    return Pictures(frames, lambda frame: redacted(frame, frame.pixels(), redact_patch, redactor.mask))
