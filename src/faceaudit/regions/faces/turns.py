"""Finding faces whichever way up they are. Scans and stripped photos lie on their side with no tag to say so."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from faceaudit.regions.faces.dark import with_dark_faces
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.geometry import overlap, turned_back
from faceaudit.regions.pyramid import Pyramid
from faceaudit.regions.region import Face

UNMISTAKABLE = 0.8  # a score that faces seldom get in the wrong turn, or things that are no face
_SAME_FACE = 0.3  # intersection over union


class TurningDetector(FaceDetector):
    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> list[Face]:
        return detect_any_way_up(self, pixels) if turns is None else detect_in_turns(self, pixels, turns)


def detect_in_turns(detector: FaceDetector, pixels: np.ndarray, turns: Collection[int]) -> list[Face]:
    """The faces that one of these turns sets upright, in the dark too. Surest first."""
    pyramid, search = Pyramid.of(pixels), partial(_in_turns, detector, turns=turns)
    return with_dark_faces(search(pyramid), pyramid, search)


def detect_any_way_up(detector: FaceDetector, pixels: np.ndarray, thorough: bool = False) -> list[Face]:
    """Every face of the turn that suits the picture best, and those that other turns find surely. Surest first.

    Unless `thorough`, a picture with a sure upright face is searched in its other turns at half the size, which costs
    a quarter, and in full only if that finds something better. Its dark parts are searched only the ways up that
    its faces are.
    """
    pyramid = Pyramid.of(pixels)
    found = [detector.detect_in(pyramid)]
    quick = not thorough and any((face.score or 0) >= UNMISTAKABLE for face in found[0])
    coarse = pyramid.halved() if quick else None
    for turns in (1, 2, 3):
        promising = coarse is None or not all(
            face.doubtful or _matched(face, found[0]) for face in detect_turned(detector, coarse, turns)
        )
        found.append(detect_turned(detector, pyramid, turns) if promising else [])
    # The fourth power lets a few sure faces outweigh many doubtful ones.
    best = max(found, key=lambda faces: sum((face.score or 0) ** 4 for face in faces))
    kept = list(best)
    for face in _surest_first([face for faces in found if faces is not best for face in faces]):
        if not face.doubtful and not _matched(face, kept, slack=0.1):
            kept.append(face)
    in_the_dark = {0, *(face.turns for face in kept)} if quick else range(4)
    return with_dark_faces(kept, pyramid, partial(_in_turns, detector, turns=in_the_dark))


def _in_turns(detector: FaceDetector, pyramid: Pyramid, turns: Collection[int]) -> list[Face]:
    return [face for turn in sorted(turns) for face in detect_turned(detector, pyramid, turn)]


def detect_turned(detector: FaceDetector, pyramid: Pyramid, turns: int) -> list[Face]:
    """The faces that are upright after so many quarter turns anticlockwise, in the unturned picture's pixels."""
    turned = pyramid.turned(turns)
    back = partial(turned_back, size=turned.size, turns=turns)
    faces = []
    for face in detector.detect_in(turned):
        corners = np.sort(back(np.reshape(face.box, (2, 2))), axis=0)
        landmarks = back(np.asarray(face.landmarks))
        faces.append(replace(face, box=tuple(corners.ravel().tolist()), landmarks=landmarks, turns=turns))
    return faces


def _matched(face: Face, others: Sequence[Face], slack: float = 0.0) -> bool:
    """Whether one of the others is the same face, found about as surely."""
    return any(
        overlap(face.box, other.box) > _SAME_FACE and (other.score or 0) + slack >= (face.score or 0)
        for other in others
    )


def _surest_first(faces: Sequence[Face]) -> list[Face]:
    return sorted(faces, key=lambda face: -(face.score or 0))
