import csv
import shutil
import stat

import numpy as np
import pytest

from faceaudit import Gate
from faceaudit.audits.reidentification.audit import redact_test
from tests.advice import follow
from tests.people import best, control, nosed, portrait, write, write_people


@pytest.fixture(scope="module")
def compared(gallery, probes):
    return redact_test(gallery=gallery, probes=probes)


def test_every_method_is_compared_and_none_is_gated(compared):
    assert [u.subject for u in compared.utility] == [
        "blur",
        "pixelate",
        "black-box",
        "k-same",
        "k-same-eigen",
    ]
    assert compared.verdict is None and not any(f.gated for f in compared.findings)
    assert {f.detail.adversary for f in compared.findings} == {"naive", "parrot", "restoring"}
    assert "person-" not in compared.to_json()


def test_the_face_view_orders_the_methods_as_theory_does(compared):
    assert best(compared, "blur", "face") == best(compared, "pixelate", "face") == 1
    assert best(compared, "black-box", "face") == pytest.approx(1 / 20)
    assert max(best(compared, method, "face") for method in ("k-same", "k-same-eigen")) <= 1 / 5 + 1e-9
    assert all(f.detail.unredacted == 1 for f in compared.findings if f.view == "face")


def test_hair_fails_a_black_box_and_no_edge_reaches_its_face_view(tmp_path):
    gallery = write_people(tmp_path, hair=True)
    result = redact_test(gallery=gallery, method="black-box", shape="ellipse", max_leakage=0.25)
    assert result.verdict == "fail"
    assert best(result, "black-box", "face") == pytest.approx(1 / 20)
    assert best(result, "black-box", "scene") == 1


def test_a_central_box_that_misses_the_faces_is_called_out(tmp_path):
    result = redact_test(gallery=write_people(tmp_path, hair=True, face=False), method="black-box")
    assert result.verdict == "inconclusive"
    assert control(result, "central-box").status == "failed"
    assert "--faces detect" in control(result, "central-box").remedy


def test_misnamed_probes_fail_the_control(gallery, compared, tmp_path):
    for person in range(20):
        write(tmp_path / f"person-{person:02}/9.png", portrait((person + 1) % 20, 9))
    result = redact_test(gallery=gallery, probes=tmp_path, method="blur:1", max_leakage=0.6)
    assert result.verdict == "inconclusive"
    assert control(result, "unredacted", "face").status == "failed"
    follow(result, "under the right name", compared, Gate())


def test_a_probe_copied_into_the_gallery_is_not_learned_from(gallery, probes, tmp_path):
    shutil.copytree(gallery, tmp_path, dirs_exist_ok=True)
    for person in range(20):
        write(tmp_path / f"person-{person:02}/copy.jpg", portrait(person, 9), quality=95, subsampling=0)
    result = redact_test(gallery=tmp_path, probes=probes, method="black-box")
    assert best(result, "black-box", "scene") < 0.4
    assert any(note.startswith("20 gallery photos were left out") for note in result.notes)


def test_with_one_photo_each_the_attacker_holds_the_original(tmp_path):
    for person in range(8):
        write(tmp_path / f"{person}.png", portrait(person, 0))
    result = redact_test(gallery=tmp_path, method=["pixelate:16", "k-same:4"], faces="whole")
    assert any("holds the original" in note for note in result.notes)
    assert best(result, "pixelate:16", "scene") == 1
    assert best(result, "k-same:4", "scene") == pytest.approx(1 / 4)


def test_a_sweep_is_not_gated_and_only_named_pictures_are_listed(tmp_path):
    gallery, listing = write_people(tmp_path / "g", 6), tmp_path / "withdraw.csv"
    result = redact_test(gallery=gallery, method="pixelate", sweep=True, per_photo=listing)
    assert {f.subject for f in result.findings if f.gated} == {"pixelate"}
    steps = [u for u in result.utility if u.subject != "pixelate"]
    assert len(steps) == 5 and steps[0].ssim > steps[-1].ssim
    rows = list(csv.DictReader(listing.read_text().splitlines()))
    assert {row["person"] for row in rows} == {f"person-{person:02}" for person in range(6)}
    assert {row["subject"] for row in rows} == {"pixelate"} and all(
        row["person"] in row["file"] for row in rows
    )
    assert stat.S_IMODE(listing.stat().st_mode) == 0o600


def test_a_table_serves_group_photos_with_strangers(gallery, tmp_path):
    rows = ["file,x1,y1,x2,y2,person"]
    for group in range(10):
        people = [2 * group, 500 + group, 2 * group + 1]
        write(tmp_path / f"groups/{group}.png", np.hstack([portrait(person, 9) for person in people]))
        names = [f"Person {person:02}" if person < 500 else "" for person in people]
        rows += [f"{group}.png,{48 * i + 10},12,{48 * i + 38},42,{name}" for i, name in enumerate(names)]
    (tmp_path / "boxes.csv").write_text("\n".join(rows))
    result = redact_test(
        gallery=gallery, probes=tmp_path / "groups", faces=tmp_path / "boxes.csv", method="blur"
    )
    assert best(result, "blur", "face") == 1
    assert result.findings[0].detail.probes == 20


def test_a_detector_follows_faces_that_the_central_box_misses(tmp_path, detector):
    places = np.random.default_rng(0)

    def off_centre(pixels):
        left = 8 * int(places.integers(0, 3))
        return np.pad(nosed(pixels, (20, 28)), ((0, 80), (left, 80 - left), (0, 0)))

    gallery = write_people(tmp_path, 8, change=off_centre)
    found = redact_test(gallery=gallery, method=["blur:1", "black-box"], faces="detect", detector=detector)
    assert best(found, "blur:1", "face") == 1
    assert [(u.still_detected, u.landmark_shift) for u in found.utility] == [(1, 0), (0, None)]
    assert "parrot-learned-aligned" in {f.attack for f in found.findings}
    assert (
        redact_test(gallery=gallery, method="black-box", detector=detector).audited.protocol["faces"]
        == "detect"
    )
    central = redact_test(gallery=gallery, method="black-box", faces="centre", detector=detector)
    assert control(central, "central-box").figures == {"missed": 1}
    follow(central, "--faces detect", found)


def test_any_callable_is_a_recognizer(gallery, probes):
    def embed(pixels):
        return pixels.flatten(1)

    result = redact_test(gallery=gallery, probes=probes, method="blur:3", recognizer=[embed, embed], size=8)
    attacks = {f.attack: f for f in result.findings if f.view == "face"}
    assert attacks["parrot-recognizer:embed"].accuracy == attacks["naive-recognizer:embed#2"].accuracy == 1
    assert result.audited.protocol["recognizers"] == ["embed", "embed#2"]


def test_two_people_who_are_both_named_are_too_few_and_no_broken_audit(tmp_path):
    write_people(tmp_path, 2, range(3))
    ungated, gated = (
        redact_test(gallery=tmp_path, method="black-box", quick=True, max_leakage=x) for x in (None, 0.9)
    )
    found = control(ungated, "unredacted", "face")
    assert (found.status, found.figures["accuracy"], "more" in found.remedy) == ("weak", 1, True)
    assert (ungated.verdict, gated.verdict) == (None, "inconclusive")
