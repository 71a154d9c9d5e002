"""Text is covered by default, and the audit reads what is left."""

import csv
from functools import partial

import matplotlib
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import faceaudit
from faceaudit.data.pictures import read_picture
from faceaudit.regions.text.detect import LEGIBLE, TextDetector
from tests.filming import film, watch
from tests.lettering import CAPTION, lettered
from tests.people import write

pytestmark = pytest.mark.usefixtures("text")


@pytest.fixture
def redact(detector, tmp_path):
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


def edit(table, change):
    with table.open(newline="") as file:
        rows = list(csv.DictReader(file))
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(filter(None, map(change, rows)))


def untested(result):
    line = faceaudit.report(result).render("markdown").partition("Not tested")[2].partition("\n")[0]
    assert line
    return line


@pytest.mark.parametrize(
    ("size", "height", "turns"), [((1500, 200), 11, 0), ((900, 400), 190, 0), ((320, 200), 20, 1)]
)
def test_letters_are_found_at_any_size_and_way_up(size, height, turns):
    pixels, place = lettered(size, (size[0] // 8, 100), height, "KXT 4821", face=False)
    covered = np.zeros(pixels.shape[:2], bool)
    for line in TextDetector().find(np.ascontiguousarray(np.rot90(pixels, turns))):
        x1, y1, x2, y2 = np.round(line.box).astype(int).clip(0)
        np.rot90(covered, turns)[y1:y2, x1:x2] = True
    assert covered[place].all() and covered.sum() < 8 * covered[place].size


def test_text_is_found_in_the_dark():
    pixels, (rows, columns) = lettered(face=False)
    (line,) = TextDetector().find(np.uint8(pixels * 0.02))
    assert line.box[0] <= columns.start and line.box[2] >= columns.stop and line.box[1] <= rows.start


@pytest.mark.parametrize(("words", "height"), [("Имя и Фамилия", 16), ("Имя и Фамилия", 50), ("Юля", 16)])
def test_a_script_that_the_reader_does_not_know_is_covered_and_is_an_exposure(words, height):
    picture = Image.fromarray(lettered((480, 240), words="", face=False)[0])
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", height)
    ImageDraw.Draw(picture).text((20, 100), words, "white", font)
    assert TextDetector().find(np.array(picture)) and LEGIBLE.find(np.array(picture))


def test_text_is_filled_under_any_method_and_the_release_is_clean(redact, audit, tmp_path):
    pixels, place = lettered()
    write(tmp_path / "in/a.png", pixels)
    redact(method="blur")
    released = read_picture(tmp_path / "out/a.png")
    assert not released[place].any() and released[32, 32].any()
    result = audit()
    assert not result.exposures and "text" not in untested(result)


def test_legible_text_is_an_exposure_that_gives_its_place_and_never_its_words(audit, tmp_path):
    pixels, (rows, columns) = lettered(face=False)
    write(tmp_path / "out/a.png", pixels)
    result = audit(originals=None, per_photo=tmp_path / "list.csv", max_leakage=0.5)
    assert (result.verdict, [one.kind for one in result.exposures]) == ("fail", ["text"])
    listed = (tmp_path / "list.csv").read_text()
    (row,) = csv.DictReader(listed.splitlines())
    x1, y1, x2, y2 = map(int, row["box"].split())
    assert x1 <= columns.start and y1 <= rows.start and x2 >= columns.stop and y2 >= rows.stop
    assert CAPTION.split()[1] not in listed + result.model_dump_json()
    assert not audit(originals=None, cover="faces").exposures


def test_text_that_is_kept_on_purpose_is_named_as_not_tested(redact, audit, tmp_path):
    pixels, place = lettered()
    write(tmp_path / "in/a.png", pixels)
    redact(cover="faces")
    assert np.array_equal(read_picture(tmp_path / "out/a.png")[place], pixels[place])
    for result in (audit(), audit(originals=None)):
        assert not result.exposures and "text in the pictures" in untested(result)
    edit(redact().boxes, lambda row: row | {"keep": "yes" * (row["kind"] == "text")})
    redact()
    result = audit()
    assert not result.exposures and "1 line of text kept on purpose" in untested(result)
    # The decision was about those letters, and excuses no others.
    write(tmp_path / "out/a.png", lettered(words="Another Caption", face=False)[0])
    assert [one.kind for one in audit().exposures] == ["text"]


def test_corrections_made_before_text_was_sought_do_not_leave_it_bare(redact, tmp_path):
    pixels, place = lettered()
    write(tmp_path / "in/a.png", pixels)
    edit(redact(cover="faces").boxes, lambda row: row | {"checked": "yes"})
    boxes = redact().boxes
    assert not read_picture(tmp_path / "out/a.png")[place].any()
    edit(boxes, lambda row: row["kind"] != "text" and row)
    redact()
    assert read_picture(tmp_path / "out/a.png")[place].any()


def test_a_picture_that_is_released_by_hand_still_has_its_text_covered(redact, tmp_path):
    pixels, place = lettered(face=False)
    write(tmp_path / "in/a.png", pixels)
    held = redact()
    assert held.exit_code == 3
    edit(held.boxes, lambda row: row | {"x1": "none"})
    assert redact().exit_code == 0 and not read_picture(tmp_path / "out/a.png")[place].any()


def test_moving_text_and_a_caption_of_one_frame_are_covered_in_video(redact, audit, tmp_path):
    frames = [lettered(at=(10 + 9 * n, 150), words="KXT 4821") for n in range(12)]
    caption, flashed = lettered(at=(100, 70))
    frames[5][0][flashed] = caption[flashed]
    film(tmp_path / "in/a.mp4", [pixels for pixels, _ in frames])
    redact(method="blur")
    released = [pixels for _, pixels in watch(tmp_path / "out/a.mp4")]
    assert all(pixels[place].max() < 40 for pixels, (_, place) in zip(released, frames, strict=True))
    assert released[5][flashed].max() < 40
    assert "text" not in [one.kind for one in audit().exposures]
    assert "text" in [one.kind for one in audit(released=tmp_path / "in", originals=None).exposures]


@pytest.mark.parametrize("cover", ["", "faces,plates"])
def test_an_unknown_kind_is_refused(redact, cover):
    with pytest.raises(faceaudit.InputError, match="faces, text, people"):
        redact(cover=cover)
