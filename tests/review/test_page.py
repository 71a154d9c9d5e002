"""Pictures on the review page in Chromium, from the first key to the redacted release."""

import shutil

import numpy as np
import pytest

import faceaudit
from faceaudit.redaction.batches import BatchRedactor
from faceaudit.regions.kinds import REGION_KINDS
from tests.extending.toy_region import KIND
from tests.people import write
from tests.review.reviewing import scene

pytestmark = pytest.mark.slow

FACE, OTHER = (36, 36), (148, 84)
ODD = '<img src=x onerror=alert(1)> 50% #1,"é"' + " and so on" * 18 + ".png"


def test_each_edit_is_on_disk_at_once_and_the_release_follows_the_last(review):
    review.open("one")
    review.drag((100, 20), (120, 40))
    assert [row["x1"] for row in review.rows("one.png")] == ["20", "100"]
    assert "out of date in 1 file" in review.text("status")
    untouched = (review.folder / "out/two.png").stat().st_mtime_ns
    review.update()
    review.drag((140, 60), (160, 80))
    review.update()
    assert review.black("one.png", FACE, (110, 30), (150, 70), (130, 50)) == [True, True, True, False]
    assert (review.folder / "out/two.png").stat().st_mtime_ns == untouched
    assert not list(review.folder.glob("out-review/boxes-*"))
    assert all(review.redact() and review.black("one.png", (110, 30), (150, 70)))


def test_a_held_back_picture_is_released_only_on_a_word_that_can_be_taken_back(review):
    review.open("two")
    review.press("c")
    review.find("none")
    review.press("d Delete")
    assert review.rows("none.tiff")[0]["x1"] == "" and review.text("standing") == "Held back"
    for release, take_back in ("cz", "eu"):
        review.press(release)
        review.update()
        assert (review.folder / "out/none.tiff").exists() and review.rows("none.tiff")[0]["x1"] == "none"
        review.tab.reload()
        review.settle()
        review.find("none")
        review.press(take_back)
        review.update()
        assert not (review.folder / "out/none.tiff").exists()


def test_corrections_follow_their_pixels_through_new_names_and_reach_no_others(review):
    review.open("one")
    review.press("b k")
    review.drag((100, 20), (120, 40))
    photos = review.folder / "in"
    (photos / "one.png").rename(photos / "3.png")
    (photos / "two.png").rename(photos / "one.png")
    write(photos / "two.png", scene(9, FACE))
    review.open("one")
    assert "moved or changed" in review.text("note") and not review.boxes()
    review.update()
    assert review.black("3.png", FACE, (110, 30)) == [False, True]
    assert review.black("one.png", FACE, OTHER, (110, 30)) == [True, True, False]
    assert not (review.folder / "out/two.png").exists()


def test_a_picture_that_was_replaced_waits_for_a_look(review):
    review.open("one")
    review.press("b k")
    write(review.folder / "in/one.png", scene(9, FACE))
    review.update()
    review.find("one")
    assert "has changed" in review.text("note") and not (review.folder / "out/one.png").exists()
    review.press("c")
    review.update()
    assert review.black("one.png", FACE) == [True]


@pytest.mark.parametrize("moved", ["everything", "originals"])
def test_work_survives_another_releases_page_and_a_move(review, moved):
    review.open("one")
    review.drag((100, 20), (120, 40))
    review.redact(out=review.folder / "other")
    review.open("one", "other")
    assert len(review.boxes()) == 1
    if moved == "everything":
        review.folder = review.folder.rename(review.folder.with_name("moved"))
    else:
        moved = (review.folder / "in").rename(review.folder / "elsewhere")
        with pytest.raises(faceaudit.InputError, match="no longer in"):
            review.serve()
        faceaudit.redact(moved, out=review.folder / "out", detector=review.detector, cover="faces")
    review.open("one")
    review.update()
    assert review.black("one.png", (110, 30)) == [True]


def test_weak_boxes_are_judged_in_a_grid_and_one_that_is_moved_is_weak_no_more(review):
    review.add_rows(*(f"one.png,{x},10,{x + 20},30,,0.2{n}" for n, x in enumerate((60, 100, 140, 170))))
    review.open("one")
    review.drag((70, 20))
    review.drag((70, 20), (80, 90))
    assert [(row["y1"], row["score"]) for row in review.rows("one.png") if row["x1"] == "70"] == [("80", "")]
    review.press("g")
    review.until("[...$('tiles').querySelectorAll('img')].filter((one) => one.naturalWidth).length === 3")
    review.press("a ArrowRight Space Enter")
    assert review.text("grid-title") == "No weak box is left"
    review.press("Escape")
    review.update()
    assert review.black("one.png", (80, 90), (110, 20), (150, 20), (180, 20)) == [True, False, True, False]


def test_the_page_shows_the_pixels_that_redact_decoded_beside_its_result(review):
    xmp = b'<x:xmpmeta><rdf:Description tiff:Orientation="6"/></x:xmpmeta>'
    turned = write(review.folder / "in/turned.jpg", np.rot90(scene(7)), xmp=xmp)
    review.open()
    read = "(c) => Array.from(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.slice(0, 8000))"

    def shows(side, path):
        shown = np.reshape(review.tab.locator(f"#{side}").evaluate(read), (10, 200, 4))[..., :3]
        return np.array_equal(shown, faceaudit.data.pictures.read_picture(path)[:10])

    for path in (turned, review.folder / "in/none.tiff"):
        review.find(path.name)
        review.drag((20, 4), (60, 40))
        review.update()
        assert shows("original", path) and not shows("result", path)
        assert shows("result", review.folder / "out" / path.name)


def test_a_long_name_stays_text_and_does_not_hide_that_it_is_held_back(review):
    (review.folder / "in/none.tiff").unlink()
    write(review.folder / "in" / ODD, scene(5))
    review.open()
    assert (review.text("name"), review.text("standing")) == (ODD, "Held back")
    for element in ("standing", "status"):
        box = review.tab.locator(f"#{element}").bounding_box()
        assert box["width"] > 50 and box["x"] + box["width"] < 1000


def test_every_kind_is_drawn_moved_kept_and_deleted_by_keyboard_alone(review, monkeypatch):
    monkeypatch.setitem(REGION_KINDS, "sticker", KIND)
    review.open("one")
    review.press(f"{len(REGION_KINDS)} d ArrowRight Shift+ArrowDown")
    assert [(row["kind"], row["x1"], row["y2"]) for row in review.rows("one.png")][1] == (
        "sticker",
        "94",
        "69",
    )
    assert review.text("dismiss") == "Not a sticker"
    review.press("k")
    assert review.rows("one.png")[1]["keep"] == "yes"
    review.press("Delete z z z z")
    assert [(row["x1"], row["y2"], row["keep"]) for row in review.rows("one.png")][1] == ("93", "68", "")


def test_what_the_audit_named_comes_next_and_not_a_face_holds_for_that_region_alone(review, plain_search):
    def audit():
        folders = {"released": review.folder / "out", "originals": review.folder / "in"}
        return faceaudit.redact_test(**folders, detector=review.detector, quick=True).release

    review.open("two")
    review.press("b Delete b Delete e")
    review.update()
    assert audit().uncovered == 2
    review.open()
    review.press("n")
    assert (review.text("name"), review.text("standing")) == ("two.png", "Named by the audit")
    review.press("x")
    review.update()
    assert (audit().uncovered, audit().kept) == (1, 0)
    review.open("two")
    review.press("a z l")
    review.update()
    assert audit().uncovered == 0 and sorted(review.black("two.png", FACE, OTHER)) == [False, True]
    assert not (review.folder / "out-review/named-by-audit.csv").exists()


def test_the_random_order_gives_the_audit_its_sample(review, plain_search):
    review.open()
    review.press("s c")
    folders = {"released": review.folder / "out", "originals": review.folder / "in"}
    assert faceaudit.redact_test(**folders, detector=review.detector, quick=True).release.sample == 1
    assert "up to date" in review.text("status")


def test_two_tabs_and_a_run_beside_them_lose_nothing(review, monkeypatch):
    review.open("one")
    first, run = review.tab, BatchRedactor.run
    with first.context.new_page() as second:
        second.route(
            "**/status", lambda route: route.fulfill(json={"revision": 0})
        )  # it never hears of the first
        review.tab = second
        second.goto(review.address)
        review.settle()
        review.find("one")

        def edit_meanwhile(*given):
            for review.tab, left in ((first, 100), (second, 140)):
                review.drag((left, 20), (left + 20, 40))
            return run(*given)

        with monkeypatch.context() as patch:
            patch.setattr(BatchRedactor, "run", edit_meanwhile)
            review.redact()
        assert [row["x1"] for row in review.rows("one.png")] == ["20", "100", "140"]
        assert review.session.status()["stale"] == 1
    review.tab = first
    review.update()
    assert review.black("one.png", (110, 30), (150, 30)) == [True, True] and len(review.boxes()) == 3


def test_leaving_the_page_updates_the_release_and_a_failure_is_shown(review, tmp_path):
    review.open("one")
    review.drag((100, 20), (120, 40))
    stranger = shutil.copy(review.detector, review.folder / "out/theirs.onnx")
    review.tab.keyboard.press("r")
    review.until("/not updated.*theirs/.test($('alarm').textContent)")
    stranger.unlink()
    review.tab.reload()
    review.until("$('status').textContent === 'The release is up to date'")
    assert review.black("one.png", (110, 30)) == [True]
