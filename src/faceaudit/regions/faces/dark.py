"""Faces in the dark. The detector loses them at about a tenth of the usual exposure, but a viewer can brighten them."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from faceaudit.regions.geometry import Box, grown, overlap, window
from faceaudit.regions.pyramid import Pyramid
from faceaudit.regions.region import Face
from faceaudit.regions.windows import windows_around

# Grey levels above the picture's black: of a dark part, of skin that may be lost, and the one that becomes white.
_DARK, _DIM, _CEILING = 20, 32, 44
_HIGHEST_BLACK = 24
_FAINT, _PLAIN_SCORE = 12, 0.85
_GAMMA = 0.7  # a lower one would bring out more noise than faces
_CELL = 4  # pixels
_SMALLEST, _MARGIN, _FEATURELESS = 5, 3, 17  # in cells
_LEAST_SCORE = 0.6  # brightened noise and folds of dark cloth raise many weaker alarms


def with_dark_faces(
    faces: Sequence[Face], pyramid: Pyramid, search: Callable[[Pyramid], Sequence[Face]]
) -> list[Face]:
    """With those that `search` finds in the dark parts of the picture, once they are brightened. Surest first."""
    pixels, kept = pyramid.copies[0], list(faces)
    across, down = np.divide(pyramid.size, pixels.shape[1::-1]).tolist()
    cells, black = _dark_cells(pixels)
    for rows, columns in windows_around(cells, pixels.shape, _MARGIN):
        curve = 255 * ((np.arange(256) - black) / _CEILING).clip(0, 1) ** _GAMMA
        brightened = cv2.LUT(pixels[rows, columns], curve.round().astype(np.uint8))
        for seen in search(Pyramid.of(cv2.GaussianBlur(brightened, (3, 3), 0))):
            face = seen.moved(1, 1, columns.start, rows.start)
            if (face.score or 0) >= _LEAST_SCORE and _level(pixels, face.box) < black + _DIM:
                kept = with_face(kept, face.moved(across, down))
    return sorted(kept, key=lambda face: -(face.score or 0))


def with_face(faces: Sequence[Face], face: Face) -> list[Face]:
    """It takes the place of less sure sightings of the same face, and yields to a surer one."""
    same = [other for other in faces if overlap(face.box, other.box) > 0.3]
    if any((other.score or 0) >= (face.score or 0) for other in same):
        return list(faces)
    return [other for other in faces if other not in same] + [face]


def lit(pixels: np.ndarray, box: Box) -> np.ndarray:
    """The picture, brightened if the face in the box is dark, so that its detail can be judged like any other's."""
    level = _level(pixels, box)
    return cv2.convertScaleAbs(pixels, alpha=128 / max(level, 4)) if 1 <= level < _CEILING else pixels


def is_dark(pixels: np.ndarray, box: Box) -> bool:
    return _level(pixels, box) < _CEILING


def is_plain_though_faint(pixels: np.ndarray, face: Face) -> bool:
    """Coding leaves the faintest faces no fine detail to judge by. A blurred one then scores less than this."""
    return (face.score or 0) >= _PLAIN_SCORE and _level(pixels, face.box) < _FAINT


def _level(pixels: np.ndarray, box: Box) -> float:
    """How bright a face's skin is."""
    return float(np.quantile(pixels[window(grown(box, *[-0.2] * 4), pixels.shape)].mean(axis=2), 0.75))


def _dark_cells(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """Where it is dark over the size of a face, but not as flat as a black bar, and the level of black."""
    height, width = (max(1, side // _CELL) for side in pixels.shape[:2])
    whole_cells = cv2.cvtColor(pixels[: height * _CELL, : width * _CELL], cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(whole_cells, (width, height), interpolation=cv2.INTER_AREA)
    black = min(int(grey.min()), _HIGHEST_BLACK)
    inner = cv2.erode((grey < black + _DARK).astype(np.uint8), _square(_SMALLEST))
    features = (cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, _square(3)) > 0) & inner
    return cv2.dilate(inner, _square(_SMALLEST)) & cv2.dilate(features, _square(_FEATURELESS)), black


def _square(side: int) -> np.ndarray:
    return np.ones((side, side), np.uint8)
