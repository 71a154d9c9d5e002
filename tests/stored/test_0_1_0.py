"""What 0.1.0 wrote still opens, resumes and gates."""

import json
import logging
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import faceaudit
from faceaudit.results.findings import Interval
from tests.stored.opening import EXACT, STORED, adopt, opens_whole, pictures

GATE = """
[[infer]]
model = "model.safetensors"
attack_set = "hair_color"
labels = "labels.csv"
verify = "ids"
baseline = "baseline.json"
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch, caplog):
    shutil.unpack_archive(STORED / "0.1.0/workspace.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "faceaudit")


@pytest.mark.parametrize(
    "path",
    [
        STORED / "0.1.0/infer.json",
        STORED / "0.1.0/redact-test.json",
        "baseline.json",
        "redaction-baseline.json",
    ],
)
def test_a_result_opens_whole_and_is_judged_again(path):
    assert opens_whole(path)
    assert faceaudit.report(path, max_leakage=0.25).verdict == "fail"


def test_a_trained_model_needs_no_options_and_leaks_as_it_did():
    new = faceaudit.infer("model.safetensors", "hair_color", labels="labels.csv", **EXACT)
    old = faceaudit.Result.load("baseline.json")
    assert new.audited.settings["input"] == old.audited.settings["input"]
    assert new.findings[0].detail.confusion == old.findings[0].detail.confusion


def test_a_baseline_passes_its_own_model_and_fails_a_rise():
    Path("faceaudit.toml").write_text(GATE)
    assert faceaudit.check().verdict == "pass"
    stored = json.loads(Path("baseline.json").read_text())
    for finding in stored["findings"]:
        finding["leakage"] = Interval(value=0.1, low=0, high=0.2).model_dump()
    Path("baseline.json").write_text(json.dumps(stored))
    assert faceaudit.check().verdict == "fail"


def test_a_redaction_baseline_is_still_comparable():
    new = faceaudit.redact_test(gallery="ids", method="pixelate:8")
    (judged,) = faceaudit.report(new, baseline="redaction-baseline.json").results
    assert [reference.view for reference in judged.gate.baseline] == ["face", "scene"]
    assert judged.verdict == "inconclusive"  # a pass needs the strongest attackers


def test_an_attack_set_is_taken_up_again_as_it_is():
    before = json.loads(Path("hair_color/manifest.json").read_text())
    (summary,) = faceaudit.craft(
        photos="photos", from_labels="photos.csv", attribute="hair_color", out="hair_color", count=25,
        filter_model="filter.safetensors", **EXACT,
    )  # fmt: skip
    assert summary.kept == 25
    assert json.loads(Path("hair_color/manifest.json").read_text()) == before


def test_a_checkpoint_resumes_to_the_weights_of_a_whole_run(caplog):
    options = {"arch": "small-cnn", "preset": "paper", "size": 32, "epochs": 3, "learning_rate": 0.01}
    for name in ("unfinished.safetensors", "whole.safetensors"):
        faceaudit.train("ids", name, **options, **EXACT)
    assert caplog.text.count("Resuming after epoch 1") == 1
    resumed, whole = load_file("unfinished.safetensors"), load_file("whole.safetensors")
    for name, tensor in whole.items():
        np.testing.assert_allclose(resumed[name], tensor, atol=2e-3)


def test_a_half_finished_redaction_is_finished_in_its_folder():
    adopt("release-review", "event")
    done = faceaudit.redact("event", out="release", method="blur", detector="detector.onnx")
    assert [picture.source.name for picture in done.held_back] == ["23.png"]
    np.testing.assert_equal(pictures("release"), pictures("whole"))


def test_a_table_of_boxes_gives_the_same_pictures():
    done = faceaudit.redact("event", out="again", method="blur", faces="boxes.csv")
    assert [picture.source.name for picture in done.held_back] == ["23.png"]
    np.testing.assert_equal(pictures("again"), pictures("whole"))
