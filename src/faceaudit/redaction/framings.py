"""The ways in which attackers cut a person out of a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.models.detector import FaceDetector
from faceaudit.redaction.photos import Photo, Spot, cropped, resized
from faceaudit.redaction.regions import Box, Cover, square

VIEWS = ("face", "scene")
_EROSION = 0.04
# Where the five landmarks lie in the crops that recognisers are trained on (ArcFace's, over 112 pixels).
_TEMPLATE = np.array([[38.29, 51.70], [73.53, 51.50], [56.03, 71.74], [41.55, 92.37], [70.73, 92.20]]) / 112
_SEARCHED_SIDE, _SEARCHED_CONTEXT = 128, 1.6


@dataclass(frozen=True)
class Framing:
    view: str
    suffix: str  # added to the names of the attacks that use it
    cut: Callable[[np.ndarray, Spot, int], np.ndarray]  # pixels, spot and side to a square picture


@dataclass(frozen=True, eq=False)
class Pictures:
    """Photos as somebody gets to see them. They are made on demand, so that only small crops stay in memory."""

    photos: Sequence[Photo]
    shown: Callable[[Photo], np.ndarray] = Photo.pixels

    def cut(self, framings: Sequence[Framing], side: int) -> list[np.ndarray]:
        """Per framing, uint8 of shape (named faces, side, side, 3)."""
        crops = [
            np.empty((sum(len(p.named) for p in self.photos), side, side, 3), np.uint8) for _ in framings
        ]
        starts = np.cumsum([0] + [len(photo.named) for photo in self.photos])

        def fill(first: int) -> None:
            for photo, start in zip(self.photos[first : first + 16], starts[first:], strict=False):
                pixels = self.shown(photo)
                for row, spot in enumerate(photo.named, start):
                    for framing, array in zip(framings, crops, strict=True):
                        array[row] = framing.cut(pixels, spot, side)

        list(prefetch(fill, range(0, len(self.photos), 16)))
        return crops


def framings_for(cover: Cover, located: bool, detector: FaceDetector | None) -> list[Framing]:
    """The face first and the whole scene second. `located` says that boxes follow the faces."""

    def inside(pixels: np.ndarray, spot: Spot, side: int) -> np.ndarray:
        window, mask = cover.mask(spot.box, pixels.shape, _EROSION)
        return resized(pixels[window] if mask.all() else pixels[window] * mask[..., None], (side, side))

    framings = [
        Framing("face", "", inside),
        Framing("scene", "", lambda pixels, spot, side: resized(pixels, (side, side))),
    ]
    if located or detector:
        framings.append(Framing("scene", "-head", _head))
    if detector:
        # It may see past the mask, so it belongs to the scene.
        framings.append(
            Framing("scene", "-aligned", lambda pixels, spot, side: _aligned(pixels, spot, side, detector))
        )
    return framings


def landmarks_at(pixels: np.ndarray, box: Box, detector: FaceDetector) -> np.ndarray | None:
    """The landmarks (5, 2) of the face that is detected at this box, if one is."""
    around = square(box, _SEARCHED_CONTEXT)
    for face in detector.detect(cropped(pixels, around, _SEARCHED_SIDE)):
        marks = face.landmarks * (around[2] - around[0]) / _SEARCHED_SIDE + around[:2]
        if (marks.mean(axis=0) > box[:2]).all() and (marks.mean(axis=0) < box[2:]).all():
            return marks
    return None


def _head(pixels: np.ndarray, spot: Spot, side: int) -> np.ndarray:
    return cropped(pixels, square(spot.detected or spot.box, 1.8), side)


def _aligned(pixels: np.ndarray, spot: Spot, side: int, detector: FaceDetector) -> np.ndarray:
    box = spot.detected or spot.box
    marks = landmarks_at(pixels, box, detector)
    warp = None if marks is None else cv2.estimateAffinePartial2D(marks, _TEMPLATE * 112, method=cv2.LMEDS)[0]
    if warp is None:
        return cropped(pixels, square(box, 1.05), side)
    return resized(cv2.warpAffine(pixels, warp, (112, 112), borderMode=cv2.BORDER_REPLICATE), (side, side))
