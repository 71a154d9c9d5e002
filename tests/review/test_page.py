"""The review page in Chromium, from the first click to the redacted picture."""

import re
import shutil
from functools import partial

import cv2
import numpy as np
import pytest

import faceaudit
from faceaudit.data.pictures import read_picture
from tests.people import nosed, pattern, write

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
ODD = '=<img src=x onerror=alert(1)> 50% #1,"é"\\ .png'


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def review(browser, detector, tmp_path):
    """A picture with two faces, one with one, and one in which none is found."""
    scene = cv2.resize(pattern(np.random.default_rng(0), 40, 200), (200, 120)).clip(40, 215).astype(np.uint8)
    for name, noses in (("two.png", [(36, 36), (148, 84)]), (ODD, [(36, 36)]), ("none.tiff", [])):
        write(tmp_path / "in" / name, nosed(scene, *noses))
    redact = partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector, margin=0)
    with browser.new_context() as context:
        tab, errors = context.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        tab.on("console", lambda message: errors.append(message.text))

        def open_page():
            tab.goto(redact().page.as_uri())
            settle(tab)
            return tab

        def save():
            with tab.expect_download() as download:
                tab.keyboard.press("s")
            return redact(faces=download.value.path())

        yield open_page, save, redact
        assert not errors


def settle(tab):
    tab.locator("#sheet").wait_for(state="visible")


def press(tab, keys):
    for key in keys.split():
        settle(tab)
        tab.keyboard.press(key)
    settle(tab)


def find(tab, name):
    tab.fill("#find", name)
    press(tab, "Enter")


def drag(tab, start, end):
    sheet = tab.locator("#sheet").bounding_box()
    for (x, y), act in ((start, tab.mouse.down), (end, tab.mouse.up)):
        tab.mouse.move(sheet["x"] + x / 200 * sheet["width"], sheet["y"] + y / 120 * sheet["height"], steps=2)
        act()


def black(tmp_path, name, x, y):
    return not read_picture(tmp_path / "out" / name)[y, x].any()


def test_boxes_are_drawn_moved_kept_and_deleted_and_the_release_follows(review, tmp_path):
    open_page, save, _ = review
    tab = open_page()
    assert tab.inner_text("#name") == "none.tiff" and "Held back" in tab.inner_text("#note")
    drag(tab, (100, 20), (140, 60))
    drag(tab, (120, 40), (130, 80))
    find(tab, "two")
    assert "/out/" in tab.get_attribute("#picture", "src")
    press(tab, "o")
    assert "/in/" in tab.get_attribute("#picture", "src")
    press(tab, "b k b Delete z b b Delete")
    find(tab, "onerror")
    assert tab.inner_text("#name") == ODD
    press(tab, "d Shift+ArrowRight ArrowLeft Escape c")
    tab.reload()
    done = save()
    assert not done.held_back and "1 of 3 checked" in tab.inner_text("#progress")
    assert [black(tmp_path, "none.tiff", *at) for at in ((130, 80), (120, 30))] == [True, False]
    assert [black(tmp_path, "two.png", *at) for at in ((36, 36), (148, 84))] == [False, False]
    assert [black(tmp_path, ODD, *at) for at in ((36, 36), (100, 60))] == [True, True]
    assert [
        [face.keep for face in picture.faces] for picture in done.pictures if picture.source.stem == "two"
    ] == [["yes"]]


def test_saving_keeps_the_corrections_of_a_photo_that_is_away(review, tmp_path):
    open_page, save, redact = review
    with redact().boxes.open("a") as table:
        table.write("two.png,80,10,100,30\n")
    (tmp_path / "in/two.png").rename(tmp_path / "two.png")
    tab = open_page()
    find(tab, "onerror")
    press(tab, "b Delete c")
    save()
    (tmp_path / "two.png").rename(tmp_path / "in/two.png")
    redact()
    assert black(tmp_path, "two.png", 90, 20) and not black(tmp_path, ODD, 36, 36)


def test_a_picture_with_no_box_is_released_only_once_it_is_checked(review):
    open_page, save, _ = review
    tab = open_page()
    assert [picture.source.name for picture in save().held_back] == ["none.tiff"]
    press(open_page(), "c")
    assert not save().held_back and "1 of 3 checked" in tab.inner_text("#progress")


def test_the_slider_clears_doubtful_boxes_and_zoom_enlarges(review, tmp_path):
    open_page, save, redact = review
    table = redact().boxes
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *rows, "two.png,80,10,100,30,,0.2"]))
    tab = open_page()
    assert black(tmp_path, "two.png", 90, 20)
    tab.fill("#least", "0.3")
    width = tab.locator("#sheet").bounding_box()["width"]
    press(tab, "Escape + +")
    assert tab.locator("#sheet").bounding_box()["width"] > 2 * width and "(1 boxes)" in tab.inner_text(
        "#cleared"
    )
    save()
    assert [black(tmp_path, "two.png", *at) for at in ((90, 20), (36, 36))] == [False, True]


def test_tracks_are_listed_extended_and_added(review, tmp_path):
    from tests.filming import film, watch

    open_page, save, _ = review
    scene = read_picture(tmp_path / "in/none.tiff")
    film(
        tmp_path / "in/clip.mkv",
        [nosed(scene, *[(36, 36)] * (n < 10)) for n in range(60)],
        20,
        codec="libx264rgb",
        pixels="rgb24",
        crf="0",
    )
    tab = open_page()
    find(tab, "clip")
    tab.get_by_role("button", name=re.compile("^end")).click()
    press(tab, "] Escape n d")
    assert tab.locator("#tracks li").count() == 2
    save()
    frames = [pixels for _, pixels in watch(tmp_path / "out/clip.mkv")]
    assert [frames[n][36, 36].max() < 20 for n in (0, 24, 30)] == [True, True, False]
    assert [frames[n][60, 100].max() < 20 for n in (0, 40)] == [False, True]
