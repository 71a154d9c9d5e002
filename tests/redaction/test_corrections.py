"""Corrections that last, consent, code names and COCO."""

import csv
import json
import os
import re
import shutil
from functools import partial

import numpy as np
import pytest

import faceaudit
from faceaudit.data.files import every_file
from faceaudit.data.output import write_table
from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from tests.people import control, nosed, pattern, write, write_event

FACE = (20, 20, 52, 52)


def scene(seed, *noses):
    return nosed(pattern(np.random.default_rng(seed), 40, 120).clip(40, 215).astype(np.uint8), *noses)


@pytest.fixture
def redact(detector, tmp_path):
    for number in range(3):
        write(tmp_path / f"in/Jane Doe/{number}.png", scene(number, (36, 36)))
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


def edited(table, change):
    with table.open() as file:
        rows = change(list(csv.DictReader(file)))
    write_table(table, list(rows[0]), (row.values() for row in rows))


def add_box(rows):
    return [*rows, rows[0] | {"x1": 80, "y1": 80, "x2": 100, "y2": 100, "score": ""}]


def test_new_photos_join_a_corrected_release_and_corrections_follow_a_moved_one(redact, tmp_path):
    edited(redact().boxes, add_box)
    write(tmp_path / "in/new.png", scene(9, (60, 60)))
    for _ in range(2):
        assert [len(picture.faces) for picture in redact().pictures] == [2, 1, 1, 1]
    (tmp_path / "in/Jane Doe/0.png").rename(tmp_path / "in/z.png")
    (tmp_path / "in/Jane Doe/1.png").unlink()
    assert [len(picture.faces) for picture in redact().pictures] == [1, 1, 2]
    assert not read_picture(tmp_path / "out/z.png")[90, 90].any()


def test_an_old_copy_of_the_table_uncovers_no_box_that_was_drawn_since(redact, tmp_path):
    boxes = redact().boxes
    os.utime(old := shutil.copy(boxes, tmp_path / "old.csv"), (0, 0))
    edited(boxes, add_box)
    redact()
    with pytest.raises(InputError, match="is older than"):
        redact(faces=old)
    assert not read_picture(tmp_path / "out/Jane Doe/0.png")[90, 90].any()


def test_a_changed_photo_stays_held_back_until_it_is_checked(redact, tmp_path):
    edited(redact().boxes, add_box)
    changed = write(tmp_path / "in/Jane Doe/0.png", scene(5, (60, 60)))
    for _ in range(2):
        (held,) = redact().held_back
        assert (held.source, [face.box[0] for face in held.faces]) == (changed, [44, 80])
    assert not (tmp_path / "out/Jane Doe/0.png").exists()


def test_code_names_say_nothing_last_and_are_understood_by_the_audit(redact, audit, tmp_path):
    assert [exposure.kind for exposure in (redact(), audit())[1].exposures] == ["names"]
    names = [picture.output.name for picture in redact(rename=True).pictures]
    assert all(re.fullmatch(r"\d{16}\.png", name) for name in names)
    assert sorted(names) == [path.name for path in every_file(tmp_path / "out")]
    assert [picture.output.name for picture in redact().pictures] == names
    assert redact(out=tmp_path / "other", rename=True).pictures[0].output.name not in names
    result = audit()
    assert (result.exposures, control(result, "originals").status) == ([], "held")


def test_a_kept_face_is_declared_and_no_exposure(redact, audit, tmp_path):
    edited(redact(rename=True).boxes, lambda rows: [rows[0] | {"keep": "Yes"}, *rows[1:]])
    assert read_picture(redact().pictures[0].output)[36, 36, 0] == 255
    result = audit()
    assert (result.exposures, result.release.kept, result.release.faces) == ([], 1, 3)
    assert "1 kept visible" in " ".join(faceaudit.report(result).render().split())
    edited(tmp_path / "out-review/boxes.csv", lambda rows: [row | {"keep": ""} for row in rows])
    assert [exposure.kind for exposure in audit().exposures] == ["untouched-face"]


@pytest.mark.parametrize(("skipped", "sample"), [(0, 0), (2, 2)])
def test_only_an_unbroken_run_in_the_random_order_is_a_sample(redact, audit, skipped, sample):
    def check(rows):
        rows = sorted(rows, key=lambda row: row["fingerprint"])
        return add_box([row | {"checked": "yes" * (place != skipped)} for place, row in enumerate(rows)])

    edited(redact(rename=True).boxes, check)
    release = (redact(), audit())[1].release
    assert (release.checked, release.sample, release.sample_missed) == (2, sample, min(sample, 1))


def test_coco_boxes_are_read_and_another_size_is_refused(redact, tmp_path):
    images = [{"id": n, "file_name": f"Jane Doe/{n}.png", "width": 120, "height": 120 - n} for n in range(3)]
    annotations = [{"image_id": n, "bbox": [80, 70, 20, 30.5], "category_id": 1} for n in range(2)]
    (tmp_path / "coco.json").write_text(
        json.dumps({"images": images, "annotations": annotations}), "utf-8-sig"
    )
    first, resized, unlisted = redact(faces=tmp_path / "coco.json").pictures
    assert [face.box for face in first.faces] == [FACE, (80, 70, 100, 100.5)]
    assert "120×119" in resized.problem and [face.box for face in unlisted.faces] == [FACE]
    (tmp_path / "coco.json").write_text("[]")
    with pytest.raises(InputError, match="not COCO JSON"):
        redact(faces=tmp_path / "coco.json")


def test_only_those_who_agreed_stay_visible_and_only_while_they_do(event_models, tmp_path):
    write_event(tmp_path / "agreed/someone", [7], [1, 2])
    event = write_event(tmp_path / "in", range(30), [0])
    redact = partial(faceaudit.redact, event, out=tmp_path / "out", detector=event_models["detector"])

    def visible(**given):
        return [
            picture.source.name
            for picture in redact(**given).pictures
            if read_picture(picture.output)[..., 0].max() == 255
        ]

    assert visible(keep_people=tmp_path / "agreed", **event_models) == ["7-0.png"]
    assert visible(faces=tmp_path / "out-review/boxes.csv") == []
    with pytest.raises(InputError, match="needs a face recogniser"):
        visible(keep_people=tmp_path / "agreed")
