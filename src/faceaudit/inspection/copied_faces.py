"""Knowing a face of the originals again, where it was pasted in place of another or of itself."""

from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from faceaudit.inspection.untouched import is_unchanged
from faceaudit.recognition.matching import standardised
from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.align import aligned, usual_landmarks
from faceaudit.regions.geometry import grown, window
from faceaudit.regions.region import Face

_SIDE = 64
_FACE = (8, 10, 56, 64)  # in an aligned crop
_LEAST_SAME = 0.93  # correlation of the fine detail; an average is less like any of its faces
_CANDIDATES, _LEAST_LIKENESS, _BATCH = 2, 0.6, 256


def cut_out(pixels: np.ndarray, face: Face) -> np.ndarray:
    """The face upright and in grey (2, side, side): by its landmarks, and by its box, which suits profiles better."""
    landmarks = usual_landmarks(face.box) if face.landmarks is None else face.landmarks
    boxed = np.rot90(cropped(pixels, grown(face.box, *[0.1] * 4), _SIDE), face.turns)
    cuts = aligned(pixels, landmarks, (_SIDE, _SIDE)), boxed
    return np.stack([cv2.cvtColor(np.ascontiguousarray(cut), cv2.COLOR_RGB2GRAY) for cut in cuts])


def are_copies(released: Sequence[np.ndarray], originals: Sequence[np.ndarray]) -> list[bool]:
    """Which faces, as `cut_out` gives them, are one of the originals' or its mirror image."""
    if not (released and originals):
        return [False] * len(released)
    by_cut = [_copies([one[cut] for one in released], [one[cut] for one in originals]) for cut in (0, 1)]
    return np.any(by_cut, axis=0).tolist()


def _copies(released: Sequence[np.ndarray], originals: Sequence[np.ndarray]) -> list[bool]:
    known = [*originals, *(face[:, ::-1] for face in originals)]
    shades, copies = _shades(known), []
    for start in range(0, len(released), _BATCH):
        faces = released[start : start + _BATCH]
        for face, likeness in zip(faces, _shades(faces) @ shades.T, strict=True):
            alike = np.flatnonzero(likeness > _LEAST_LIKENESS)
            best = alike[np.argsort(-likeness[alike])[:_CANDIDATES]]
            copies.append(any(_is_copy(face, known[index]) for index in best))
    return copies


def _shades(faces: Sequence[np.ndarray]) -> np.ndarray:
    return standardised(np.stack([cropped(face, _FACE, 12) for face in faces]))


def _is_copy(face: np.ndarray, original: np.ndarray) -> bool:
    """Landmarks are never found in quite the same place twice, so the two are first made to meet."""
    warp, inside = np.eye(2, 3, dtype=np.float32), np.zeros(original.shape, np.uint8)
    inside[window(_FACE, inside.shape)] = 1
    with suppress(cv2.error):  # as it does not converge
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 1e-4)
        cv2.findTransformECC(face, np.ascontiguousarray(original), warp, cv2.MOTION_AFFINE, stop, inside, 5)
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        original = cv2.warpAffine(
            original, warp, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
    before, after = (cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for grey in (original, face))
    return is_unchanged(before, after, _FACE, _LEAST_SAME)
