import cv2
import numpy as np
import pytest

from faceaudit.data.pictures import read_picture
from faceaudit.inspection.untouched import looks_clear
from faceaudit.regions.faces.dark import is_plain_though_faint, lit
from faceaudit.regions.faces.exhaustive import detect_exhaustively
from faceaudit.regions.faces.turns import TurningDetector, detect_any_way_up, detect_in_turns
from faceaudit.regions.region import Face
from tests.people import pattern

BOX = (120, 60, 152, 92)


class NeedsLight:
    """A face is a patch that is clearly redder than it is blue."""

    calls = 0

    def detect_in(self, pyramid):
        self.calls += 1
        pixels = pyramid.copies[0].astype(int)
        x, y, width, height = cv2.boundingRect((pixels[..., 0] > pixels[..., 2] + 40).astype(np.uint8))
        face = Face((x, y, x + width, y + height), score=0.9, landmarks=np.zeros((5, 2)))
        return [face.moved(*np.divide(pyramid.size, pixels.shape[1::-1]))] if width else []


@pytest.mark.parametrize("around", [2, 200])
@pytest.mark.parametrize(
    "search", [detect_any_way_up, detect_exhaustively, lambda *given: detect_in_turns(*given, [0])]
)
def test_a_face_in_a_dark_part_is_found_where_it_is(search, around):
    pixels = np.full((160, 200, 3), around, np.uint8)
    pixels[60:92, 120:152] = (12, 6, 2)
    pixels[68:72, 126:132] = pixels[68:72, 140:146] = 1
    (face,) = search(NeedsLight(), pixels)
    assert face.box == pytest.approx(BOX, abs=1)


def test_black_bars_and_small_shadows_cost_no_search():
    pixels = np.full((160, 200, 3), 120, np.uint8)
    pixels[:40] = pixels[-40:] = 0
    pixels[70:80, 50:60] = np.arange(10)[:, None, None]
    detector = NeedsLight()
    assert (detect_in_turns(detector, pixels, [0]), detector.calls) == ([], 1)


def test_a_dark_face_is_judged_as_if_lit():
    sharp = pattern(np.random.default_rng(0), 70, 200).mean(axis=2, keepdims=True).repeat(3, axis=2)
    dark, blurred = ((one * 0.04).round().astype("u1") for one in (sharp, cv2.blur(sharp, (15, 15))))
    assert [looks_clear(one, BOX) for one in (dark, lit(dark, BOX))] == [False, True]
    assert [is_plain_though_faint(blurred, Face(BOX, score=score)) for score in (0.8, 0.9)] == [False, True]
    assert not is_plain_though_faint(sharp.astype("u1"), Face(BOX, score=0.9))


def test_real_faces_are_found_at_any_exposure_and_none_in_noise(kit):
    detector = TurningDetector(kit / "models/yunet_2023mar.onnx", 0.12)
    portrait = cv2.resize(read_picture(kit / "portraits/gallery/001/neutral.jpg"), (140, 140))
    row = np.hstack([portrait * gain for gain in (1, 0.2, 0.12, 0.08, 0.04, 0.02)]).round().astype(np.uint8)
    assert sum(face.score > 0.7 for face in detector.find(row)) == 6
    assert not detector.find(np.random.default_rng(0).normal(5, 3, (240, 320, 3)).clip(0).astype(np.uint8))
