"""A head's pose, from its five landmarks. What they say of the face's own shape is left out.

Points are complex numbers, x + iy. A generic head is a surface over ArcFace's crop of side 1, and one of its points
`q` is seen at `centre + axis × (q + depth(q) × turn)`.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.align import template, usual_landmarks
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.geometry import Box, holds, square

_LANDMARKS = (template((1, 1)) - (0.5, 0.6)) @ (1, 1j)
_MOST_YAW, _MOST_PITCH = 0.8, 0.35  # a flat portrait cannot be turned further
_SIDE, _CONTEXT = 128, 1.6
_TURNS, _USUAL_TURNS = (-15, 15, -45, 45, *range(75, 300, 30)), 4  # degrees
_SHARPNESS = 30
_STEPS = (0.08, 0.15, 0.2)  # of a rounded pose: its place, its size and roll, and its turn
_UPRIGHT, _UNUSUAL = 0.88, 0.05  # a score that ends the search, and what is taken off one in an unusual turn


def depth(points: np.ndarray) -> np.ndarray:
    """Towards the camera: a rounded head, and its nose."""
    head = np.exp(-((points.real / 0.42) ** 2) - (points.imag / 0.7) ** 2)
    return 0.55 * (head - 1) + 0.04 * np.exp(-(np.abs(points - _LANDMARKS[2]) ** 2) / 0.12**2)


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
        """Of the face in this box, whichever way up, if one is found.

        The detector's landmarks show a third of a head's roll. So it is shown several turns, and the surest count most.
        """
        left, top, right, _ = around = square(box, _CONTEXT)
        crop, scale, middle = cropped(pixels, around, _SIDE), (right - left) / _SIDE, _SIDE / 2
        scores: list[float] = []
        poses = []
        for count, degrees in enumerate(_TURNS):
            if not detector or (count == _USUAL_TURNS and max(scores, default=0) >= _UPRIGHT):
                break
            warp = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
            for face in detector.detect(
                cv2.warpAffine(crop, warp, (_SIDE, _SIDE), borderMode=cv2.BORDER_REPLICATE)
            ):
                landmarks = (np.asarray(face.landmarks) - warp[:, 2]) @ warp[:, :2] * scale + (left, top)
                if holds(box, landmarks.mean(axis=0)):
                    scores.append((face.score or 0) - _UNUSUAL * (count >= _USUAL_TURNS))
                    poses.append(cls.of(landmarks))
        if not poses:
            return None
        alike = [abs(np.angle(one.axis / poses[np.argmax(scores)].axis)) < np.pi / 3 for one in poses]
        return cls.mean(poses, np.power(scores, _SHARPNESS) * alike)

    @classmethod
    def mean(cls, poses: Sequence[Pose], weights: np.ndarray) -> Self:
        rows = np.array(poses)
        centre, axis, turn = np.average(rows, axis=0, weights=weights).tolist()
        return cls(
            centre,
            complex(np.average(np.abs(rows[:, 1]), weights=weights) * np.exp(1j * np.angle(axis))),
            turn,
        )

    def rounded(self, box: Box) -> Pose:
        """To a few steps from the usual pose in this box. The exact one helps to tell whose head it is."""
        usual = self.facing(box)
        shift, change = (self.centre - usual.centre) / usual.axis, np.log(self.axis / usual.axis)
        shift, change, turn = np.round(np.divide((shift, change, self.turn), _STEPS)) * _STEPS
        return Pose(usual.centre + usual.axis * shift, usual.axis * np.exp(change), turn)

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
