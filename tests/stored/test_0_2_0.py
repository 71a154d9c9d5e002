"""What 0.2.0 wrote still opens, resumes and gates."""

import csv
import json
import logging
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import faceaudit
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.regions.box_edits import Edit, FileState, Key, Mark
from faceaudit.review.session import Session
from tests.filming import watch
from tests.stored.opening import EXACT, STORED, adopt, opens_whole, pictures

RESULTS = ["infer", "infer-templates", "redact-test", "release", "repair", "repair-templates"]
BLUR = {"method": "blur", "detector": "detector.onnx"}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, caplog):
    for release in ("0.1.0", "0.2.0"):
        for name in ("event", "whole", "release", "release-review"):
            shutil.rmtree(tmp_path / name, ignore_errors=True)
        shutil.unpack_archive(STORED / release / "workspace.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "faceaudit")


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def assert_same_video(path, stored):
    """Encoders differ from build to build."""
    (times, frames), (stored_times, stored_frames) = (zip(*watch(one), strict=True) for one in (path, stored))
    assert times == pytest.approx(stored_times)
    assert np.abs(np.subtract(frames, stored_frames, dtype=int)).mean(axis=(1, 2, 3)).max() < 5


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_opens_whole_in_every_format(name):
    assert opens_whole(f"{name}.json")
    judged = faceaudit.report(f"{name}.json")
    assert judged.verdict == json.loads(Path(f"{name}.json").read_text())["verdict"]
    for format in ("terminal", "markdown", "html", "junit"):
        assert judged.results[0].subject.name in judged.render(format)


def test_a_model_baseline_passes_its_own_model():
    new = faceaudit.infer("model.safetensors", "hair_color", labels="labels.csv", verify="ids", **EXACT)
    assert faceaudit.report(new, baseline="infer.json").verdict == "pass"


def test_a_redaction_baseline_is_still_comparable():
    new = faceaudit.redact_test(gallery="ids", method="pixelate:8")
    (judged,) = faceaudit.report(new, baseline="redact-test.json").results
    assert [reference.view for reference in judged.gate.baseline] == ["face", "scene"]
    assert judged.verdict == "inconclusive"  # a pass needs the strongest attackers


@pytest.mark.parametrize("suffix", ["onnx", "safetensors"])
def test_a_repaired_model_needs_no_options_and_answers_as_it_did(suffix):
    engine = Engine(load_model(f"repaired.{suffix}", ModelOptions()), Runtime(**EXACT))
    outputs = engine.run(list_pictures(Path("ids"))[:8])
    np.testing.assert_allclose(outputs, np.load("outputs.npz")[suffix], atol=2e-3)


def test_a_repaired_classifier_loads_as_a_module():
    pixels = torch.from_numpy(np.stack(list(map(read_picture, list_pictures(Path("ids"))[:8]))))
    with torch.no_grad():
        outputs = faceaudit.load("repaired.safetensors")(pixels.permute(0, 3, 1, 2) / 127.5 - 1)
    np.testing.assert_allclose(outputs, np.load("outputs.npz")["safetensors"], atol=2e-3)


def test_converted_templates_leak_as_they_did():
    new = faceaudit.infer(
        "repaired.onnx", "hair_color", labels="labels.csv", verify="ids", enrolled="repaired-templates.npz"
    )
    old = faceaudit.Result.load("infer-templates.json")
    assert new.findings[0].detail.confusion == old.findings[0].detail.confusion


def test_a_half_finished_redaction_resumes(caplog, monkeypatch):
    # Only the release that began a run trusts its batches.
    monkeypatch.setattr("faceaudit.redaction.resume.version", lambda package: "0.2.0")
    for name, time in json.loads(Path("times.json").read_text()).items():
        os.utime(name, ns=(time, time))
    adopt("release-review", "event")
    done = faceaudit.redact("event", out="release", cover="faces", **BLUR)
    assert "Keeping the 20 pictures" in caplog.text
    assert [picture.source.name for picture in done.held_back] == ["23.png"]
    np.testing.assert_equal(pictures("release"), pictures("whole"))
    assert_same_video("release/clip.mp4", "whole/clip.mp4")


def test_a_release_is_audited_by_its_record():
    result = faceaudit.redact_test(released="whole", originals="event", detector="detector.onnx", quick=True)
    stored = faceaudit.Result.load("release.json").release
    assert (result.release.pictures, result.release.videos) == (stored.pictures, stored.videos) == (23, 1)
    assert result.release.same_detector is True


def test_a_corrected_table_gives_its_pictures_in_a_new_folder():
    Path("event/clip.mp4").unlink()
    faceaudit.redact("event", out="again", faces="corrected-review/boxes.csv", **BLUR)
    names = {row["released"]: row["original"] for row in rows("corrected-review/names.csv")}
    np.testing.assert_equal(
        pictures("again"), {names[name]: one for name, one in pictures("corrected").items()}
    )


def test_corrections_and_code_names_outlast_a_rerun():
    adopt("corrected-review", "event")
    shutil.copytree("corrected", "stored")
    table, names = rows("corrected-review/boxes.csv"), rows("corrected-review/names.csv")
    assert not faceaudit.redact("event", out="corrected", **BLUR).held_back
    assert rows("corrected-review/names.csv") == names
    assert [{name: row[name] for name in table[0]} for row in rows("corrected-review/boxes.csv")] == table
    np.testing.assert_equal(pictures("corrected"), pictures("stored"))
    (clip,) = Path("stored").glob("*.mp4")
    assert_same_video(Path("corrected", clip.name), clip)


def test_a_review_folder_opens_and_its_release_follows_an_edit():
    stored = pictures("corrected")
    session = Session(Path("corrected"), faceaudit.redact)
    assert not (session.status()["stale"] or session.status()["moved"])
    file = next(file for file in session.files.values() if file.entry.name == "05.png")
    drawn = FileState((Mark("face", "", "", (Key(None, 2, 50, 14, 62, None),)),))
    session.edit([Edit(file.version, FileState(), drawn)])
    Session(Path("corrected"), faceaudit.redact).update()
    changed = [
        name for name, pixels in pictures("corrected").items() if not np.array_equal(pixels, stored[name])
    ]
    assert changed == [file.made.output] and pictures("corrected").keys() == stored.keys()
    assert not list(Path("corrected-review").glob("review*"))
