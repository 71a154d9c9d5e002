"""A head's pose, from its five landmarks. What they say of the face's own shape is left out.

Points are complex numbers, x + iy. A generic head is a surface over ArcFace's crop of side 1, and one of its points
`q` is seen at `centre + axis × (q + depth(q) × turn)`.
"""

from typing import NamedTuple, Self

import numpy as np

from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.align import template, usual_landmarks
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.turns import detect_turned
from faceaudit.regions.geometry import Box, holds, square
from faceaudit.regions.pyramid import Pyramid

_LANDMARKS = (template((1, 1)) - (0.5, 0.6)) @ (1, 1j)
_MOST_YAW, _MOST_PITCH = 0.8, 0.35  # a flat portrait cannot be turned further
_SIDE, _CONTEXT = 128, 1.6


def depth(points: np.ndarray) -> np.ndarray:
    """Towards the camera: a rounded head, and its nose."""
    head = np.exp(-((points.real / 0.42) ** 2) - (points.imag / 0.7) ** 2)
    return 0.4 * (head - 1) + 0.12 * np.exp(-(np.abs(points - _LANDMARKS[2]) ** 2) / 0.12**2)


class Pose(NamedTuple):
    centre: complex
    axis: complex  # its length is the head's size, and its angle the roll
    turn: complex  # about the tangents of the yaw and the pitch

    @classmethod
    def of(cls, landmarks: np.ndarray) -> Self:
        """By least squares, from landmarks of shape (5, 2)."""
        points, terms = landmarks @ (1, 1j), np.stack([np.ones(5), _LANDMARKS, depth(_LANDMARKS)], axis=1)
        _, axis, lean = np.linalg.lstsq(terms, points)[0]
        turn = lean / (axis or 1)
        turn = complex(
            np.clip(turn.real, -_MOST_YAW, _MOST_YAW), np.clip(turn.imag, -_MOST_PITCH, _MOST_PITCH)
        )
        centre, axis = np.linalg.lstsq(terms[:, :2] + np.outer(terms[:, 2], (0, turn)), points)[0]
        return cls(complex(centre), complex(axis) or 1, turn)

    @classmethod
    def facing(cls, box: Box) -> Self:
        """Upright and straight at the camera."""
        return cls.of(usual_landmarks(box))._replace(turn=0j)

    @classmethod
    def seen(cls, pixels: np.ndarray, box: Box, detector: FaceDetector | None) -> Self | None:
        """Of the face in this box, whichever way up, if one is found."""
        left, top, right, _ = around = square(box, _CONTEXT)
        pyramid, scale, found = Pyramid.of(cropped(pixels, around, _SIDE)), (right - left) / _SIDE, []
        for turns in range(4) if detector else ():
            assert detector
            faces = (face.moved(scale, scale, left, top) for face in detect_turned(detector, pyramid, turns))
            found += [face for face in faces if holds(box, np.mean(np.asarray(face.landmarks), axis=0))]
            if any((face.score or 0) >= 0.8 for face in found):
                break
        return cls.of(np.asarray(max(found, key=lambda face: face.score or 0).landmarks)) if found else None

    def moved(self, scale: float, left: float, top: float) -> Self:
        """In a picture that is scaled, and then shifted."""
        return self._replace(centre=self.centre * scale + complex(left, top), axis=self.axis * scale)

    def project(self, points: np.ndarray) -> np.ndarray:
        return self.centre + self.axis * (points + depth(points) * self.turn)

    def surface(self, seen: np.ndarray) -> np.ndarray:
        """The head's points that are seen at these places."""
        points = flat = (seen - self.centre) / self.axis
        for _ in range(6):
            points = (points + 2 * (flat - depth(points) * self.turn)) / 3
        return points
