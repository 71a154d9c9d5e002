"""A table adds boxes, unless it is a correction, and a correction belongs to its pixels."""

import csv
import os
import shutil
from functools import partial

import pytest

import faceaudit
from faceaudit.data.output import write_table
from faceaudit.errors import InputError
from faceaudit.regions.box_rows import CHANGED
from faceaudit.regions.box_table import COLUMNS
from faceaudit.regions.review_folder import ReviewFolder
from tests.filming import film
from tests.people import nosed, portrait, write

FACE, PLATE, BADGE = (4, 4, 36, 36), (38, 40, 46, 46), (2, 40, 9, 46)


@pytest.fixture
def redact(detector, tmp_path):
    for number, name in enumerate("abc"):
        write(tmp_path / f"in/{name}.png", nosed(portrait(number, 0), (20, 20)))
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


@pytest.fixture
def table(tmp_path):
    def table(rows, path=tmp_path / "given.csv"):
        columns = COLUMNS if "fingerprint" in rows[0] else list({name: 0 for row in rows for name in row})
        write_table(path, columns, ([row.get(name, "") for name in columns] for row in rows))
        return path

    return table


def rows(done):
    with done.boxes.open(newline="") as file:
        return list(csv.DictReader(file))


def at(box, **cells):
    return dict(zip(("x1", "y1", "x2", "y2"), box, strict=True)) | cells


def covered(done):
    """None for a picture that is held back."""
    return [one.output and [region.box for region in one.regions if not region.kept] for one in done.pictures]


def test_another_tools_table_only_adds(redact, table, tmp_path):
    write(tmp_path / "in/d.png", portrait(3, 0))
    given = [at(PLATE, file="a.png"), at(FACE, file="b.png", keep="yes", checked="yes")]
    given += [{"file": name, "x1": "none"} for name in ("c.png", "d.png")]
    for _ in range(2):
        done = redact(faces=table(given))
        assert covered(done) == [[FACE, PLATE], [FACE], [FACE], []] and "cannot keep a face" in done.notes[0]


def test_a_second_box_on_a_face_widens_and_names_the_first(redact, table):
    (face,) = redact(faces=table([at((6, 2, 38, 34), file="a.png", person="p")])).pictures[0].faces
    assert (face.box, face.person) == ((4, 2, 38, 36), "p")


@pytest.mark.parametrize("out", ["out", "new"])
@pytest.mark.parametrize("count", [1, 3])
def test_rows_copied_out_of_our_table_only_add(redact, table, tmp_path, count, out):
    done = redact(faces=table([row | at(PLATE) for row in rows(redact())[:count]]), out=tmp_path / out)
    assert covered(done) == [[FACE, PLATE]] * count + [[FACE]] * (3 - count) and "no box was" in done.notes[0]


def test_a_copied_row_speaks_of_its_own_face_only(redact, table):
    a, b, _ = rows(redact())
    given = [a | {"keep": "yes"}, b | {"file": "c.png", "keep": "yes"}]
    assert covered(redact(faces=table(given))) == [[], [FACE], [FACE]]


def test_a_slip_in_a_copied_rows_name_stops_the_run(redact, table):
    a, b, c = rows(first := redact())
    slip = a | at(PLATE, file="cc.png")
    for given in ([slip], [a, b, c, slip]):
        with pytest.raises(InputError, match=r"not in .*cc\.png"):
            redact(faces=table(given))
    with pytest.raises(InputError, match=r"not in .*cc\.png"):
        redact(faces=table([a, b, c, slip], first.boxes))


def test_a_whole_copy_deletes_and_extra_boxes_go_on_top(redact, table):
    a, b, c = rows(redact())
    done = redact(faces=table([a | at(BADGE), b | {"keep": "yes"}, c]))
    assert covered(done) == [[BADGE], [], [FACE]] and "deletes boxes" in done.notes[0]
    plates = table([at(PLATE, file=name) for name in ("a.png", "b.png")])
    assert covered(redact(faces=plates)) == covered(redact()) == [[BADGE, PLATE], [PLATE], [FACE]]


def test_with_no_detector_a_table_is_not_taken_for_all_there_is(redact, table):
    plates = table([at(PLATE, file="a.png")])
    with pytest.raises(InputError, match="--detector none"):
        redact(faces=plates, detector=None)
    done = redact(faces=plates, detector="none")
    assert covered(done) == [[PLATE], None, None] and "No detector searched 1" in done.notes[-1]
    assert covered(redact()) == [[FACE, PLATE], [FACE], [FACE]]


@pytest.mark.parametrize("fate", ["away", "damaged", "replaced", "swapped", "failing"])
def test_corrections_wait_for_their_pixels_and_reach_no_others(redact, table, tmp_path, monkeypatch, fate):
    a, b, c = rows(first := redact())
    table([a | {"keep": "yes"}, a | at(BADGE, score=""), b, c], first.boxes)
    photo, original = tmp_path / "in/a.png", (tmp_path / "in/a.png").read_bytes()
    with monkeypatch.context() as patch:
        if fate == "away":
            photo.unlink()
        elif fate == "damaged":
            photo.write_bytes(original[:100])
        elif fate == "replaced":
            write(photo, nosed(portrait(7, 0), (28, 28)))
        elif fate == "swapped":
            photo.write_bytes((tmp_path / "in/b.png").read_bytes())
        else:
            patch.setattr("faceaudit.redaction.batches.read_picture", lambda _: open(tmp_path))  # noqa: PTH123, SIM115
        done = redact()
        assert covered(done)[0] == ([FACE] if fate in ("away", "swapped") else None)
        redact(faces=shutil.copy(done.boxes, tmp_path / "saved.csv"))
    (tmp_path / "in/a.png").unlink(missing_ok=True)
    (tmp_path / "in" / ("a.png" if fate != "away" else "a renamed.png")).write_bytes(original)
    assert covered(redact()) == [[BADGE], [FACE], [FACE]]


def test_starting_afresh_forgets_what_waited_but_deletes_nothing(redact, table, tmp_path):
    a, b, c = rows(first := redact())
    table([a | {"keep": "yes"}, b, c], first.boxes)
    (tmp_path / "in/a.png").rename(tmp_path / "a.png")
    redact().boxes.unlink()
    waiting = ReviewFolder(first.boxes.parent).absent.read_text()
    redact()
    (tmp_path / "a.png").rename(tmp_path / "in/a.png")
    assert covered(redact(faces=first.boxes))[0] == [FACE]
    assert waiting in [path.read_text() for path in first.boxes.parent.glob("boxes-edited-*")]


def test_boxes_that_0_2_0_suggested_for_other_pixels_are_no_correction(redact, table):
    a, b, c = rows(first := redact())
    table([a | at(PLATE, note=CHANGED), b, c], first.boxes)
    assert covered(redact())[0] is None


def test_a_video_gains_tracks_and_keeps_them_while_it_is_damaged(redact, table, tmp_path):
    clip = film(
        tmp_path / "in/v.mkv",
        [nosed(portrait(0, 0), (20, 20))] * 3,
        codec="libx264rgb",
        pixels="rgb24",
        crf="0",
    )
    plates, whole = table([at(PLATE, file="v.mkv")]), clip.read_bytes()

    def tracks(**given):
        return {(region.track, region.box) for region in redact(**given).pictures[-1].regions}

    found = tracks(faces=plates)
    assert len(found) == 2 and (1, PLATE) in found and tracks(faces=plates) == found
    released = (tmp_path / "out/v.mkv").read_bytes()
    clip.write_bytes(whole[:100])
    assert not tracks() and (tmp_path / "out-review/withdrawn/v.mkv").read_bytes() == released
    clip.write_bytes(whole)
    assert tracks() == found


def test_odd_names_are_paired_again(detector, table, tmp_path):
    names = [
        " a.png",
        "a.png",
        "A.png",
        "a.png ",
        "=a.png",
        "'=a.png",
        "a\nb.png",
        "a\rb.png",
        "a\\b.png",
        "a/b.png",
    ]
    names += [
        "é.png",
        "e\u0301.png",
        "NA",
        "007",
        "a%0Ab.png",
        os.fsdecode(b"\xe9.png"),
        os.fsdecode(b"\xe8.png"),
    ]
    source, out = tmp_path / "in", tmp_path / "out"
    same = write(tmp_path / "same.png", nosed(portrait(0, 0), (20, 20)))
    (source / "a").mkdir(parents=True)
    for name in names:  # alike, so that no fingerprint can stand in for a name
        shutil.copy(same, source / name)
    first = faceaudit.redact(source, out=out, detector=detector, rename=True)
    table([row | {"person": str(number)} for number, row in enumerate(rows(first))], first.boxes)
    done = faceaudit.redact(source, out=out, detector=detector)
    assert [one.faces[0].person for one in done.pictures] == list(map(str, range(len(names))))
    pairs, review = {one.output: one.source for one in done.pictures}, ReviewFolder.of(out, None)
    (source / "A.png").rename(tmp_path / "A.png")
    assert review.originals_of(out, source) == {new: old for new, old in pairs.items() if old.exists()}
    (tmp_path / "A.png").rename(source / "A.png")
    review.key.unlink()
    assert review.originals_of(out, source) == pairs
