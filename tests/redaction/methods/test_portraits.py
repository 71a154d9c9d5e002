"""Replacements that keep the pose: k-same-net, and a new face along a track."""

import numpy as np
import pytest
from PIL import Image

import faceaudit
from faceaudit.data.pictures import read_picture
from faceaudit.redaction.methods.portraits import Place, Portrait, framing
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.pose import _LANDMARKS, Pose
from tests.diffusion.tiny import tiny_pipeline
from tests.filming import film, watch
from tests.people import portrait, write
from tests.redaction.test_video import pictures

POSES = [
    Pose(50 + 55j, 60 * np.exp(1j * roll), turn)
    for roll, turn in ((0, 0j), (0.4, 0.5 + 0.1j), (3, -0.6 - 0.2j))
]


def points(places):
    return np.column_stack([places.real, places.imag])


@pytest.mark.parametrize("pose", POSES)
def test_a_pose_is_read_back_from_its_landmarks(pose):
    assert Pose.of(points(pose.project(_LANDMARKS))) == pytest.approx(pose)


def test_poses_that_differ_a_little_are_rounded_to_one():
    box = (20, 10, 80, 90)
    usual = Pose.facing(box)
    turned = [
        Pose(usual.centre + off, usual.axis * np.exp(0.3j + off / 50), 0.4 + off / 20) for off in (-1, 1)
    ]
    assert turned[0].rounded(box) == turned[1].rounded(box)
    assert turned[0].rounded(box) == pytest.approx((usual.centre, usual.axis * np.exp(0.3j), 0.4))


@pytest.mark.parametrize("pose", POSES)
def test_a_portrait_lands_on_the_landmarks_and_meets_its_surroundings(pose):
    pixels, own = np.full((200, 200, 3), (200, 40, 40), np.uint8), framing(128)
    marked = np.full((128, 128, 3), 90, np.uint8)
    for x, y in points(own.project(_LANDMARKS)).astype(int):
        marked[y - 3 : y + 4, x - 3 : x + 4] = 255
    holes, window = np.zeros((200, 200), bool), (slice(10, 110), slice(10, 100))
    holes[window] = True
    patch = Place.of(pixels, holes, window, pose).filled(Portrait(marked, own))
    assert all(patch[y - 10, x - 10].min() > 200 for x, y in points(pose.project(_LANDMARKS)).astype(int))
    assert np.abs(patch[[0, -1]] - pixels[0, 0].astype(int)).mean() < 12


@pytest.mark.parametrize("degrees", [30, 200])
def test_a_head_is_found_at_its_angle(kit, degrees):
    picture = Image.open(sorted(kit.glob("wild/probes/*/*"))[1]).rotate(-degrees)
    pose = Pose.seen(np.array(picture), (70, 70, 180, 180), FaceDetector(kit / "models/yunet_2023mar.onnx"))
    assert abs(np.angle(pose.axis / np.exp(1j * np.radians(degrees)), deg=True)) < 10


def test_a_group_shares_a_face_that_owes_nothing_to_which_of_them_is_where(tmp_path):
    model, boxes, outputs = tiny_pipeline(tmp_path / "model"), tmp_path / "boxes.csv", []
    boxes.write_text("file,x1,y1,x2,y2,person\n" + "".join(f"{n}.png,10,12,38,42,p{n}\n" for n in range(3)))
    for turn in (0, 1):
        for number in range(3):
            pixels = portrait(9, 0)
            pixels[12:42, 10:38] = portrait((number + turn) % 3, 0)[12:42, 10:38]
            write(tmp_path / f"in{turn}/{number}.png", pixels)
        options = {"faces": boxes, "detector": "none", "margin": 0, "diffusion_model": model}
        done = faceaudit.redact(
            tmp_path / f"in{turn}", out=tmp_path / f"out{turn}", method="k-same-net:3", **options
        )
        outputs += [read_picture(one.output) for one in done.pictures]
    assert outputs[0][16:38, 14:34].std() > 5
    assert all(np.array_equal(one, outputs[0]) for one in outputs)


@pytest.mark.parametrize("method", ["generative", "k-same-net"])
def test_a_track_keeps_one_face_that_moves_with_it(detector, tmp_path, method):
    before = watch(film(tmp_path / "in/a.mp4", pictures(20)))
    model = tiny_pipeline(tmp_path / "model")
    faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", method=method, detector=detector, diffusion_model=model
    )
    old, new = (
        np.stack([pixels[28:44, 27 + n : 43 + n] for n, (_, pixels) in enumerate(frames)]).astype(int)
        for frames in (before, watch(tmp_path / "out/a.mp4"))
    )
    assert new.mean() > 30 and np.abs(np.diff(new, axis=0)).mean() < np.abs(new - old).mean() / 4
