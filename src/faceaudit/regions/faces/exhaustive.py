"""A harder search than `redact` makes, so that an audit does not miss the same faces."""

from itertools import product

import numpy as np

from faceaudit.regions.crops import resized
from faceaudit.regions.faces.dark import with_face
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.turns import detect_any_way_up, detect_turned
from faceaudit.regions.pyramid import Pyramid, first_shrink
from faceaudit.regions.region import Face

_TILE, _OVERLAP = 1024, 128  # of the enlarged picture
LEAST_ASKEW = 0.85  # for a face that lies otherwise than the surest; below it, most are knots, hands and ears
_SMALL = 64  # pixels wide there; the first search sees larger faces well


def detect_exhaustively(detector: FaceDetector, pixels: np.ndarray) -> list[Face]:
    """Each way up in full, and then for small faces at twice the scale, the way up that the surest face is."""
    faces = detect_any_way_up(detector, pixels, thorough=True)
    turns = faces[0].turns if faces else 0
    zoom = 2 / first_shrink(pixels)
    side, shared = round(_TILE / zoom), round(_OVERLAP / zoom)
    for top, left in product(
        *(range(0, max(1, length - shared), side - shared) for length in pixels.shape[:2])
    ):
        tile = pixels[top : top + side, left : left + side]
        enlarged = resized(tile, (round(tile.shape[1] * zoom), round(tile.shape[0] * zoom)))
        for seen in detect_turned(detector, Pyramid.of(enlarged), turns):
            face = seen.moved(1 / zoom, 1 / zoom, left, top)
            if seen.box[2] - seen.box[0] < _SMALL:
                faces = with_face(faces, face)
    return [face for face in faces if face.turns == turns or (face.score or 0) >= LEAST_ASKEW]
