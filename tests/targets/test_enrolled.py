"""An embedding model, audited from ordinary photos."""

import shutil
from collections import Counter

import pytest

import faceaudit
from faceaudit.data import decoding
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.engine.inputs import InputReader
from faceaudit.errors import InputError
from faceaudit.models.model import Preprocessing
from faceaudit.regions.faces.detect import FaceDetector
from tests.advice import LOOSE, follow
from tests.people import control, write
from tests.snapshots import STATED, leakage


@pytest.fixture(scope="module")
def searched(audit):
    return audit(max_leakage=0.3)


def test_the_search_aligns_and_the_report_says_how_many_are_recognised(searched):
    result = searched
    assert result.audited.settings["preprocessing"]["align"] == "arcface"
    assert (result.verdict, {one.status for one in result.controls}) == ("fail", {"held"})
    assert control(result, "recognition").figures["accuracy"] > 0.9 and leakage(result) > 0.6
    assert control(result, "recognition").summary in faceaudit.report(result).render()


@pytest.mark.parametrize(
    ("changes", "advice", "limit"),
    [
        ({"align": "none"}, "--align", 0.999),
        ({"detector": None}, "--detector", None),
        ({"align": "none", "detector": None}, "--detector", 0.999),
    ],
)
def test_unaligned_it_is_inconclusive_with_advice(audit, searched, changes, advice, limit):
    result = audit(**changes, max_leakage=limit)
    assert result.verdict == "inconclusive"
    follow(result, advice, searched, LOOSE)


def test_a_detector_that_was_asked_for_must_load(audit, tmp_path):
    for changes in ({"align": "arcface", "detector": None}, {"detector": tmp_path / "gone.onnx"}):
        with pytest.raises(InputError, match=r"--detector|gone\.onnx"):
            audit(**changes)


@pytest.mark.parametrize("verify", [None, "enrolled"])
def test_enrolled_photos_are_held_out_to_verify_and_still_count_in_the_templates(
    audit, snapshots, searched, verify
):
    result = audit(verify=verify and snapshots / verify)
    assert control(result, "recognition").figures["photos"] == 60
    assert {one.status for one in result.controls} == {"held"}
    assert [f.accuracy for f in result.findings] == [f.accuracy for f in searched.findings]


def test_a_held_out_photo_never_matches_itself_or_its_copy(audit, snapshots, tmp_path):
    photos = list_pictures(snapshots / "photos")
    for person in range(60):  # each of them is three strangers, one of whom was saved twice
        for number, photo in enumerate([*photos[3 * person : 3 * person + 3], photos[3 * person]]):
            (tmp_path / f"{person:02}").mkdir(exist_ok=True)
            shutil.copy(photo, tmp_path / f"{person:02}/{number}.png")
    assert (
        control(audit(enrolled=tmp_path, verify=None, tuples="5", **STATED), "recognition").figures[
            "accuracy"
        ]
        < 0.15
    )


def test_with_one_photo_each_nothing_can_be_held_out(audit, snapshots):
    result = audit(enrolled=snapshots / "probes", verify=None, tuples="5")
    assert control(result, "recognition").status == "not-run"
    with pytest.raises(InputError, match="also enrolled"):
        audit(enrolled=snapshots / "probes")


@pytest.mark.parametrize(
    ("part", "option"), [("eyeglasses", "attack_set"), ("enrolled", "enrolled"), ("probes", "verify")]
)
def test_too_many_pictures_with_no_face_bar_a_pass(audit, snapshots, searched, tmp_path, part, option):
    photos = list_pictures(shutil.copytree(snapshots / part, tmp_path / part))
    blanked = [photo for photo in photos if photo.parent != tmp_path / part][::8]
    for photo in blanked:
        write(photo, read_picture(photo).clip(30, 225))
    result = audit(**{option: tmp_path / part}, **STATED)
    weak = control(result, "faces-found")
    assert (weak.figures["faceless"], result.verdict) == (len(blanked), "inconclusive")
    follow(result, "show a face clearly", searched, LOOSE, first=False)


def test_each_picture_is_decoded_and_searched_once(audit, snapshots, monkeypatch):
    decoded, searched, as_rgb, detect = Counter(), [], decoding._as_rgb, FaceDetector.detect
    monkeypatch.setattr(
        decoding, "_as_rgb", lambda im, *rest: decoded.update([im.tobytes()]) or as_rgb(im, *rest)
    )
    monkeypatch.setattr(FaceDetector, "detect", lambda *given: searched.append(1) or detect(*given))
    audit()
    assert len(decoded) == len(searched) == 200 + 180 + 60
    assert decoded.total() == len(decoded) + 1  # one more reading shows which outputs the model has


def test_aligned_photos_make_the_search_align_the_attack_pictures_too(audit, snapshots, tmp_path):
    read = InputReader(snapshots / "detector.onnx").reading(Preprocessing((40, 40), align="arcface"))
    for photo in list_pictures(snapshots / "enrolled"):
        pixels = read(photo).clip(30, 225)
        pixels[20, 20] = (255, 0, 0)
        write(tmp_path / photo.relative_to(snapshots / "enrolled"), pixels)
    result = audit(enrolled=tmp_path, verify=None)
    assert result.audited.settings["preprocessing"]["align"] == "arcface" and leakage(result) > 0.6


def test_a_trained_model_records_that_it_aligns(audit, snapshots):
    result = audit(model=snapshots / "aligned.safetensors", enrolled=None, tuples="5")
    assert result.audited.settings["input"] == "32×32 RGB, mean 0.5, std 0.5, aligned"
    assert control(result, "recognition").figures["accuracy"] > 0.9


def test_the_kits_recogniser_is_audited_from_news_photos(kit, tmp_path):
    wild = kit / "wild"
    faceaudit.craft(
        photos=wild / "strangers",
        from_labels=wild / "strangers.csv",
        attribute="gender",
        out=tmp_path,
        count=100,
    )
    result = faceaudit.infer(
        kit / "models/recognizer.onnx", tmp_path, labels=wild / "labels.csv", enrolled=wild / "gallery",
        verify=wild / "probes", detector=kit / "models/yunet.onnx",
    )  # fmt: skip
    assert control(result, "recognition").figures["accuracy"] >= 0.98 and leakage(result) >= 0.9
