"""The audit with no gallery."""

import pytest

import faceaudit
from tests import needs
from tests.redaction.people import best, control

pytestmark = needs.onnx_runtime


@pytest.fixture
def audit(snapshots, tmp_path, monkeypatch, plain_search):
    monkeypatch.setattr(
        "faceaudit.redaction.audit.grouping._DEVIATIONS", 1.5
    )  # drawn people are more alike than real ones

    def run(method, folder="enrolled", **changes):
        given = {"detector": snapshots / "detector.onnx"}
        faceaudit.redact(snapshots / folder, out=tmp_path / method, method=method, rename=True, **given)
        given |= {"recognizer": snapshots / "recognizer.onnx", "quick": True, "max_leakage": 0.25}
        return faceaudit.redact_test(
            released=tmp_path / method, originals=snapshots / folder, **given | changes
        )

    return run


def test_people_are_grouped_named_and_linked(audit):
    result = audit("pixelate")
    assert result.verdict == "fail" and best(result, "released", "face") > 0.5
    assert (
        40 < control(result, "grouping").figures["people"] < 100 and result.release.linking.leakage.low > 0.2
    )
    assert "other originals" in " ".join(faceaudit.report(result).render().split())


def test_with_nobody_seen_twice_the_original_is_the_gallery_and_a_black_box_passes(audit, snapshots):
    result = audit("black-box", "probes", quick=False, backbone=snapshots / "aligned.safetensors")
    assert (result.verdict, {finding.view for finding in result.findings}) == ("pass", {"face"}), [c.summary for c in result.controls if c.status != "held"]
    assert "the very originals" in " ".join(faceaudit.report(result).render().split())
    assert audit("pixelate", "probes", recognizer=None).verdict == "fail"


def test_a_model_that_knows_no_faces_vouches_for_nothing(audit):
    result = audit("black-box", recognizer=lambda pixels: pixels[:, :, :2, :8].flatten(1))
    assert control(result, "grouping").status == "weak"
