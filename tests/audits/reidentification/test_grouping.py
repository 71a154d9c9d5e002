"""The audit with no gallery."""

from pathlib import Path

import pytest

import faceaudit
from faceaudit.audits.reidentification.grouping import _evened
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import Face
from tests.people import best, control, write_event


@pytest.fixture
def audit(event_models, tmp_path, plain_search):
    def run(method, photos, people=30, **changes):
        event, out = write_event(tmp_path / f"in-{method}", range(people), range(photos)), tmp_path / method
        faceaudit.redact(event, out=out, method=method, rename=True, detector=event_models["detector"])
        given = event_models | {"quick": True, "max_leakage": 0.25}
        return faceaudit.redact_test(released=out, originals=event, **given | changes)

    return run


def test_people_are_grouped_named_and_linked(audit):
    result = audit("pixelate", 3, 20)
    assert result.verdict == "fail" and best(result, "released", "face") > 0.5
    assert control(result, "grouping").figures["people"] == 20 and result.release.linking.leakage.low > 0.2
    assert "other originals" in " ".join(faceaudit.report(result).render().split())


def test_with_nobody_seen_twice_the_original_is_the_gallery_and_a_black_box_passes(audit, world):
    result = audit("black-box", 1, quick=False, backbone=world / "target.safetensors")
    assert (result.verdict, {finding.view for finding in result.findings}) == ("pass", {"face"}), [
        c.summary for c in result.controls if c.status != "held"
    ]
    assert "the very originals" in " ".join(faceaudit.report(result).render().split())
    assert audit("pixelate", 1, 10, recognizer=None).verdict == "fail"


def test_a_model_that_knows_no_faces_vouches_for_nothing(audit):
    result = audit("black-box", 2, 8, recognizer=lambda pixels: pixels[:, :, :2, :8].flatten(1))
    assert control(result, "grouping").status == "weak"


def test_the_most_photographed_person_gets_no_more_probes_than_the_others():
    groups = {f"face {number}": "host" if number < 30 else f"guest {number // 2}" for number in range(40)}
    frames = [Frame(Path(name), [Face((0, 0, 9, 9), person=name)], (9, 9)) for name in [*groups, "seen once"]]
    kept = list(_evened(frames, groups).values())
    assert (kept.count("host"), len(kept)) == (2, 12)
