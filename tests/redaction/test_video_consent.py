import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper, save

import faceaudit
from faceaudit.data.video import read_video
from faceaudit.errors import InputError
from faceaudit.redaction.video.consent import verified, with_consent
from faceaudit.regions.region import Face
from faceaudit.regions.track import Track, as_tracks
from tests.filming import film
from tests.people import MARKS, write_detector, write_event

AGREED = np.array([[1.0, 0.0]])


def at(degrees):
    return None if degrees is None else np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])


@pytest.mark.parametrize(
    ("degrees", "kept"),
    [
        ([60, 50, 0, 40, 60, 65], [1, 1, 1, 1, 1, 1]),  # a face that turns
        ([0, 60, 60, 0], [1, 0, 0, 1]),  # a lookalike
        ([50, 60, 75, 60], [1, 1, 0, 0]),  # a slow blend into someone else
        ([50, None, 60, 0], [1, 0, 0, 1]),  # a face that is lost from sight
        ([60, 60], [0, 0]),
    ],
)
def test_a_frame_is_verified_by_a_match_or_an_unbroken_chain_to_one(degrees, kept):
    assert verified([at(one) for one in degrees], AGREED, 0.6).tolist() == kept


def test_a_stranger_of_one_frame_is_covered_and_the_rest_stays_visible(tmp_path):
    pictures = [np.full((32, 32, 3), 200 if number == 17 else 100, np.uint8) for number in range(40)]
    video = read_video(film(tmp_path / "a.mp4", pictures))
    consent = SimpleNamespace(
        templates=AGREED, threshold=0.6, embedding=lambda pixels, _: at(90 * (pixels.mean() > 150))
    )
    keys = [Face((4, 4, 28, 28), score=0.9, track=0, seconds=seconds) for seconds in (0.0, 1.56)]
    parts = with_consent(video, [Track(keys)], consent)
    for tracks in (parts, as_tracks([key for part in parts for key in part.keys], 1.56)):
        shown = [[track.kept for track in tracks if track.shows(seconds)] for seconds in video.times]
        assert shown == [[number not in (16, 17, 18)] for number in range(40)]


def test_a_recogniser_that_finds_all_faces_alike_is_refused(tmp_path):
    graph = helper.make_graph(
        [
            helper.make_node("AveragePool", ["x"], ["cells"], kernel_shape=[4, 4], strides=[4, 4]),
            helper.make_node("Flatten", ["cells"], ["row"]),
            helper.make_node("Add", ["row", "much"], ["y"]),
        ],
        "alike",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["n", 3, 32, 32])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["n", 192])],
        [numpy_helper.from_array(np.float32([1000]), "much")],
    )
    save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9),
        tmp_path / "r.onnx",
    )
    with pytest.raises(InputError, match="finds all faces alike"):
        faceaudit.redact(
            write_event(tmp_path / "in", [8], [0]),
            out=tmp_path / "out",
            keep_people=write_event(tmp_path / "agreed", [7], [1]),
            detector=write_detector(tmp_path / "d.onnx", marks=MARKS),
            recognizer=tmp_path / "r.onnx",
        )


def test_one_photo_of_one_person_keeps_nobody_else_visible(kit, tmp_path):
    (tmp_path / "agreed").mkdir()
    (tmp_path / "in").mkdir()
    shutil.copy(kit / "portraits/gallery/001/neutral.jpg", tmp_path / "agreed")
    shutil.copy(kit / "videos/signing.mkv", tmp_path / "in")
    done = faceaudit.redact(
        tmp_path / "in",
        out=tmp_path / "out",
        keep_people=tmp_path / "agreed",
        detector=kit / "models/yunet_2023mar.onnx",
        recognizer=kit / "models/recognizer.onnx",
    )
    assert "matched" not in done.boxes.read_text()
