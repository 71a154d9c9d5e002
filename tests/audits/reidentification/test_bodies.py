"""The body view. Drawn people wear a pattern inside a blue outline, which the stand-in model takes for a person."""

from functools import partial

import numpy as np
import pytest

import faceaudit
from faceaudit import Gate, Limit
from faceaudit.regions.people.bodies import BodyTracker, Sighting
from faceaudit.results.baseline import check_comparable, references
from faceaudit.results.verdict import assess, judge
from tests.advice import follow
from tests.filming import film
from tests.people import best, control, nosed, pattern, write


def dressed(person, moment, left=16):
    rng = np.random.default_rng([person, moment])
    pixels = np.full((160, 96, 3), 120, np.uint8)
    pixels[8:152, left : left + 48] = (0, 0, 255)
    pixels[48:148, left + 4 : left + 44] = pattern(np.random.default_rng(person), 4, 100)[:, :40].clip(
        60, 190
    )
    pixels[12:44, left + 8 : left + 40] = pattern(rng, 8, 32).clip(60, 190)
    return pixels


@pytest.fixture
def filmed(detector, tmp_path, people, plain_search):
    for person in range(6):
        frames = [dressed(person, 0, 8 + 2 * step) for step in range(8)]
        film(tmp_path / f"in/{person}.mp4", frames, rate=3, pixels="yuv444p", crf="0")
    (tmp_path / "none.csv").write_text("file,x1,y1,x2,y2\n" + "".join(f"{n}.mp4,none,,,\n" for n in range(6)))

    def audited(cover):
        given = {"detector": detector, "cover": cover}
        faceaudit.redact(tmp_path / "in", out=tmp_path / cover, faces=tmp_path / "none.csv", **given)
        released = {
            "released": tmp_path / cover,
            "originals": tmp_path / "in",
            "per_photo": tmp_path / "named.csv",
        }
        return faceaudit.redact_test(**released, **given, max_leakage=0.25)

    return audited


def test_people_seen_from_behind_are_named_until_they_are_covered(filmed, tmp_path):
    result = filmed("faces")
    assert (result.verdict, best(result, "released", "body")) == ("fail", 1)
    assert (tmp_path / "named.csv").read_text().count(",body,") > 5
    covered = filmed("people")
    assert (covered.verdict, best(covered, "released", "body") < 0.4) == ("pass", True)
    follow(result, "--cover people", covered)


@pytest.fixture
def photographed(detector, tmp_path):
    for person, photo in np.ndindex(8, 3):
        write(tmp_path / f"people/{person}/{photo}.png", nosed(dressed(person, photo), (44, 28)))
    return partial(
        faceaudit.redact_test,
        gallery=tmp_path / "people",
        method="black-box",
        faces="detect",
        detector=detector,
    )


def test_clothes_name_people_across_photos_and_older_gates_still_apply(photographed, people):
    result = photographed()
    assert (best(result, "black-box", "body"), control(result, "unredacted", "body").status) == (1, "held")
    covered = photographed(cover="people")
    assert any("not clearly named" in note for note in covered.notes)
    assert {one.view for one in covered.findings} == {"face", "scene"}

    def body(gate):
        return next(ruling for ruling in assess(judge(result, gate)).rulings if ruling.view == "body")

    by_view = Gate(limits=[Limit(view="face", max_leakage=0.9), Limit(view="scene", max_leakage=0.2)])
    assert (body(by_view).limit, body(by_view).verdict) == (0.2, "fail")
    old = result.model_copy(
        update={"findings": [one for one in result.findings if one.view != "body"], "controls": []}
    )
    check_comparable(result, old, "old")
    assert not body(Gate(baseline=references(old, "old", result))).gated


def test_with_no_model_of_people_bodies_are_not_vouched_for(photographed):
    assert "faceaudit fetch people" in control(photographed(), "bodies").remedy


def test_a_track_ends_at_a_cut_and_leaves_out_whoever_agreed():
    tracker = BodyTracker()
    for step in range(12):
        boxes = [((step, 0, step + 20, 50), "a", False), ((60, 0, 80, 50), None, True)]
        tracker.see([Sighting(step / 3, box, None, None, name, kept) for box, name, kept in boxes], step == 6)
    tracks = tracker.tracks()
    assert [(one.person, one.early[0].seconds, one.late[-1].seconds) for one in tracks] == [
        ("a", 0, 5 / 3),
        ("a", 2, 11 / 3),
    ]
