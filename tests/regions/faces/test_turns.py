import numpy as np
import pytest

from faceaudit.redaction.masks import Mask
from faceaudit.regions.faces.exhaustive import detect_exhaustively
from faceaudit.regions.faces.turns import detect_any_way_up
from faceaudit.regions.region import Face


class UprightOnly:
    """A face is a red half over a blue one, at least 10 pixels wide. A green one is a doubtful face, any way up."""

    def detect_in(self, pyramid):
        pixels = pyramid.copies[0]
        scale = np.divide(pyramid.size, pixels.shape[1::-1])
        red, green, blue = (np.argwhere(pixels[..., channel] > 127)[:, ::-1] for channel in range(3))
        found = []
        if len(red) and len(blue) and red[:, 1].max() < blue[:, 1].min() and np.ptp(red[:, 0]) >= 9:
            found.append((np.vstack([red, blue]), 0.9))
        if len(green):
            found.append((green, 0.2))
        return [
            Face((*at.min(0), *at.max(0) + 1), score=score, landmarks=at[:5] + 0.5).moved(*scale)
            for at, score in found
        ]


def scene(width=24):
    pixels = np.zeros((80, 120, 3), np.uint8)
    pixels[10:26, 30 : 30 + width, 0] = pixels[26:42, 30 : 30 + width, 2] = pixels[60:70, 90:100, 1] = 255
    return pixels


@pytest.mark.parametrize("turns", range(4))
def test_faces_are_found_where_they_are_whichever_way_up(turns):
    pixels = np.ascontiguousarray(np.rot90(scene(), -turns))
    faces = detect_any_way_up(UprightOnly(), pixels)
    assert [(face.score, face.turns) for face in faces] == [(0.9, turns), (0.2, turns)]
    for face in faces:
        x, y = face.landmarks[0].astype(int)
        assert pixels[y, x].any()
        pixels[Mask().pixels(face.box, pixels.shape)[0]] = 0
    assert not pixels.any()


def test_the_audit_finds_a_face_that_is_too_small_for_redact():
    assert [face.score for face in detect_any_way_up(UprightOnly(), scene(6))] == [0.2]
    found = max(detect_exhaustively(UprightOnly(), scene(6)), key=lambda face: face.score)
    assert found.box == pytest.approx((30, 10, 36, 42), abs=0.5)


def test_the_head_of_an_upside_down_face_is_covered():
    mask = Mask("head")
    assert mask.box(mask.upright_box((0, 0, 100, 100), turns=2))[3] >= 149
