from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.regions.faces.detect import FaceDetector
from tests.people import nosed, write_detector


def centres(faces):
    return np.array(
        sorted(((face.box[0] + face.box[2]) / 2, (face.box[1] + face.box[3]) / 2) for face in faces)
    )


def test_boxes_and_landmarks_are_in_pixels_of_the_picture(tmp_path):
    (face,) = FaceDetector(write_detector(tmp_path / "d.onnx")).detect(
        nosed(np.zeros((70, 100, 3), "u1"), (60, 28))
    )
    assert face.box == pytest.approx((44, 12, 76, 44), abs=1e-3)
    assert face.landmarks[2] == pytest.approx((60, 28.8), abs=1e-3)


@pytest.mark.parametrize("fixed", [None, 640])
def test_tiles_find_each_face_once(tmp_path, fixed):
    wanted = [(x, y) for x in range(20, 1500, 136) for y in (28, 452, 604, 1068)]
    pixels = nosed(np.full((1100, 1500, 3), (0, 255, 255), "u1"), *wanted)
    detector = FaceDetector(write_detector(tmp_path / "d.onnx", fixed))
    with ThreadPoolExecutor(2) as pool:
        for faces in pool.map(detector.detect, [pixels] * 2):
            assert len(faces) == len(wanted)
            assert np.abs(centres(faces)[:, None] - wanted).max(axis=2).min(axis=0).max() <= 8


def test_a_file_that_is_no_detector_is_refused(tmp_path):
    (tmp_path / "d.onnx").write_text("not a model")
    with pytest.raises(InputError, match=r"d\.onnx is not an ONNX model.*--detector"):
        FaceDetector(tmp_path / "d.onnx")


def test_twelve_megapixels_with_faces_from_22_to_1300_pixels_wide(kit):
    portrait = read_picture(kit / "portraits/gallery/001/neutral.jpg")
    pixels = cv2.resize(portrait, (4000, 4000))[500:3500]
    for row, side in enumerate((60, 100, 200, 500)):
        pixels[300 * row : 300 * row + side, :side] = cv2.resize(
            portrait, (side, side), interpolation=cv2.INTER_AREA
        )
    widths = sorted(
        face.box[2] - face.box[0] for face in FaceDetector(kit / "models/yunet.onnx").detect(pixels)
    )
    assert widths == pytest.approx([0.34 * side for side in (60, 100, 200, 500, 4000)], rel=0.25)
