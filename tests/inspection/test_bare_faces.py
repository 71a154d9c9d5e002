"""The released pixels are searched whatever the originals, a table or a review folder say."""

import numpy as np
import pytest

import faceaudit
from faceaudit.inspection.inspection import inspect
from faceaudit.inspection.reviewed import read_review
from faceaudit.regions.boxes import version_of
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import FaceSource
from tests.people import control, nosed, pattern, write

HERE, THERE = (24, 24), (72, 72)


def scene(seed):
    return pattern(np.random.default_rng([seed, 3]), 16, 128).clip(30, 225).astype(np.uint8)


def face(person):
    return nosed(pattern(np.random.default_rng(person), 14, 40).clip(30, 225).astype(np.uint8), (20, 20))


def put(pixels, patch, place=HERE):
    pixels = pixels.copy()
    pixels[place[1] : place[1] + 40, place[0] : place[0] + 40] = patch
    return pixels


ORIGINAL = put(scene(0), face(0))
COVERED = put(scene(0), 0)


@pytest.fixture
def inspected(tmp_path, event_models, plain_search):
    """How many bare faces a release has, and whether its pairs hold. Its second picture is always in order."""
    write(tmp_path / "in/a.png", ORIGINAL)
    write(tmp_path / "in/b.png", put(scene(1), face(1), THERE))

    def run(pixels, table=None):
        out, originals = tmp_path / "out", tmp_path / "in"
        write(out / "a.png", np.ascontiguousarray(pixels))
        write(out / "b.png", put(scene(1), 0, THERE))
        if table:
            (tmp_path / "faces.csv").write_text(table)
        detector = FaceDetector(event_models["detector"])
        source = FaceSource.of(tmp_path / "faces.csv" if table else "detect", detector, [out])
        release = inspect(out, originals, source, [], read_review(None, out, originals), True, False, False)
        return len(release.items[out / "a.png"].bare), not release.unpaired

    return run


RELEASES = {
    "covered": (COVERED, 0, True),
    "replaced": (put(scene(0), face(7)), 0, True),
    "another photo": (put(scene(5), face(7), THERE), 1, False),
    "another photo, with its face in the same place": (put(scene(5), face(7)), 1, False),
    "another photo, covered": (put(scene(5), 0), 0, False),
    "a face pasted in": (put(COVERED, face(7), THERE), 1, True),
    "its face moved": (put(COVERED, face(0), THERE), 1, True),
    "its face mirrored in place": (put(scene(0), face(0)[:, ::-1]), 1, True),
    "the face of another original": (put(scene(0), face(1)), 1, True),
    "turned": (np.rot90(ORIGINAL), 1, True),
}


@pytest.mark.parametrize(("pixels", "bare", "paired"), RELEASES.values(), ids=RELEASES)
def test_an_original_excuses_only_a_face_that_it_shows_was_replaced(inspected, pixels, bare, paired):
    assert inspected(pixels) == (bare, paired)


def test_a_table_of_other_boxes_hides_no_face(inspected):
    assert inspected(put(COVERED, face(7), THERE), "file,x1,y1,x2,y2\na.png,28,28,60,60\n")[0] == 1


def test_a_kept_box_holds_for_the_pixels_that_it_was_put_on(inspected, tmp_path):
    table = "file,x1,y1,x2,y2,keep,fingerprint\na.png,28,28,60,60,yes,{}\n".format
    other = put(scene(0), face(7))
    assert inspected(ORIGINAL, table(""))[0] == 0
    assert inspected(ORIGINAL, table("sha256:000000000000"))[0] == 1
    assert inspected(other, table(version_of(tmp_path / "in/a.png")))[0] == 1
    assert inspected(other, table(version_of(tmp_path / "out/a.png")))[0] == 0


def test_a_new_face_is_bare_where_the_review_folder_says_that_a_box_was_painted(
    inspected, tmp_path, event_models
):
    faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", method="black-box", detector=event_models["detector"]
    )
    assert inspected(put(scene(0), face(7)))[0] == 1


def test_one_wrong_pair_among_many_fails_the_control_and_is_listed(tmp_path):
    for number in range(25):
        write(tmp_path / f"in/{number}.png", scene(number)[:64, :64])
        write(tmp_path / f"out/{number}.png", put(scene(number or 99), 0)[:64, :64])
    listed = tmp_path / "list.csv"
    result = faceaudit.redact_test(released=tmp_path / "out", originals=tmp_path / "in", per_photo=listed)
    assert control(result, "originals").status == "failed"
    assert [row.split(",")[:3] for row in listed.read_text().splitlines()[1:]] == [
        [str(tmp_path / "out/0.png"), "released", "unpaired"]
    ]
