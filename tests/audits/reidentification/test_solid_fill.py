"""With a handful of people no rate can be bounded, but a solid fill can be proved."""

from functools import partial
from types import SimpleNamespace

import pytest

import faceaudit
from faceaudit import Gate, Result
from faceaudit.audits.reidentification.solid_fill import with_proof
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.results.findings import Control
from faceaudit.results.result import Audited
from faceaudit.results.verdict import judge
from tests.advice import follow
from tests.filming import film
from tests.people import control, write_event


@pytest.fixture
def few(event_models, tmp_path, plain_search):
    write_event(tmp_path / "in", range(3), [0])

    def audited(method="black-box", **options):
        faceaudit.redact(
            tmp_path / "in", out=tmp_path / "out", method=method, detector=event_models["detector"]
        )
        given = {"released": tmp_path / "out", "originals": tmp_path / "in", "max_leakage": 0.1}
        return partial(faceaudit.redact_test, **given | event_models)(**options)

    return audited


def test_a_solid_fill_passes_and_says_what_was_not_tested(few, tmp_path):
    result = few()
    assert (result.verdict, result.findings, control(result, "solid-fill").figures) == (
        "pass",
        [],
        {"faces": 3},
    )
    (tmp_path / "result.json").write_text(result.model_dump_json())
    stored = faceaudit.report(tmp_path / "result.json")
    said = " ".join(stored.render("markdown").split())
    assert (
        stored.verdict == "pass" and "proved by inspection" in said and "hair, clothes and background" in said
    )


def test_a_filter_proves_nothing_even_if_it_leaves_one_colour(few):
    assert few("pixelate:64").verdict != "pass"


def test_the_proof_needs_originals_and_excuses_nothing_else(few, tmp_path):
    passing = few()
    follow(few(originals=None), "--originals DIR", passing)
    follow(few("blur"), "--method black-box", passing)
    follow(few(detector=None), "Give --detector", passing)
    (tmp_path / "out/README.md").write_bytes(b"\0 not text")
    follow(few(), "Leave only pictures and text files", passing)


@pytest.mark.parametrize(
    ("faces", "name", "status", "verdict"),
    [
        (3, "faces-found", "failed", "inconclusive"),
        (300, "grouping", "weak", "inconclusive"),
        (300, "unredacted", "failed", "inconclusive"),
        (3, "unredacted", "failed", "pass"),
        (300, "grouping", "held", "pass"),
    ],
)
def test_few_people_must_not_be_the_attackers_own_failure(faces, name, status, verdict):
    audited = Audited(inputs=[], settings={}, seed=0)
    controls = [Control(name=name, status=status, summary="")]
    result = Result(kind="redact-test", findings=[], controls=controls, audited=audited)
    proved = with_proof(result, SimpleNamespace(filled_faces=faces, controls=list))
    assert judge(proved, Gate(max_leakage=0.1)).verdict == verdict


def test_a_video_is_proved_in_every_frame(few, tmp_path, people):
    pictures = list_pictures(tmp_path / "in")
    film(tmp_path / "in/a.mp4", [read_picture(pictures[0])] * 6, pixels="yuv444p", crf="0")
    for picture in pictures:
        picture.unlink()
    assert (few().verdict, few("blur").verdict != "pass") == ("pass", True)
