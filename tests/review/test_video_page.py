"""A video on the review page in Chromium."""

import pytest

import faceaudit
from tests.filming import film, watch
from tests.review.reviewing import scene

pytestmark = pytest.mark.slow


@pytest.fixture
def clip(review):
    """Three seconds, of which the first half second shows a face. A band's brightness numbers the frames."""
    frames = [scene(0, *[(36, 36)] * (number < 5)) for number in range(30)]
    for number, frame in enumerate(frames):
        frame[-4:] = 60 + 4 * number
    film(review.folder / "in/clip.mkv", frames, 10, codec="libx264rgb", pixels="rgb24", crf="0", g="8")
    review.open("clip")
    return review


def black(review, *places):
    review.update()
    frames = watch(review.folder / "out/clip.mkv")
    return [frames[number][1][y, x].max() < 20 for number, x, y in places]


def frame_on_screen(review):
    read = "(canvas) => canvas.getContext('2d').getImageData(0, 119, 1, 1).data[0]"
    return (review.tab.locator("#original").evaluate(read) - 60) / 4


def test_any_frame_is_reached_by_time_keys_or_scrubber_and_the_keys_go_on_working(clip):
    clip.enter("t", "0:02.1")
    assert frame_on_screen(clip) == 21
    clip.press(", , < .")
    assert frame_on_screen(clip) == 10
    clip.tab.click("#scrubber")
    clip.settle()
    middle = frame_on_screen(clip)
    clip.press("ArrowRight d")
    assert middle in (13, 14, 15) and frame_on_screen(clip) == middle + 1 and len(clip.boxes()) == 1


def test_boxes_at_two_moments_are_joined_and_what_is_moved_stays_moved(clip):
    clip.enter("t", "1.5")
    clip.drag((60, 60), (80, 80))
    clip.drag((70, 70), (100, 70))
    clip.press(".")
    assert clip.boxes() == [(90, 60, 110, 80)]
    clip.enter("t", "2.5")
    clip.drag((170, 60), (190, 80))
    clip.enter("t", "0.2")
    clip.drag((36, 36))
    clip.drag((36, 36), (56, 36))
    clip.press(". .")
    assert clip.boxes() == [(20, 20, 72, 52)]
    assert all(black(clip, (15, 100, 70), (20, 140, 70), (25, 180, 70), (4, 66, 36), (4, 26, 36)))
    assert not any(black(clip, (15, 70, 70), (20, 100, 70), (10, 100, 70)))


def test_a_track_that_is_not_on_screen_is_neither_kept_nor_deleted(clip):
    rows = clip.rows("clip.mkv")
    clip.press("b > > k Delete x")
    assert clip.rows("clip.mkv") == rows
    clip.press("b k")
    assert black(clip, (2, 30, 30)) == [False]


def test_only_the_frames_that_were_shown_are_checked(clip):
    clip.press(". . > c")
    clip.update()
    clip.redact()
    assert clip.rows("clip.mkv")[0]["checked"] == "0.000-0.200 1.200-1.200"
    clip.open("clip")
    clip.press(". . .")
    clip.tab.keyboard.press("Space")
    clip.until("$('frame').textContent.includes('frame 30 ') && $('play').ariaPressed === 'false'")
    clip.press("c")
    assert clip.rows("clip.mkv")[0]["checked"] == "yes"


def test_it_opens_at_the_moment_that_the_audit_named(clip, plain_search):
    def audit():
        folders = {"released": clip.folder / "out", "originals": clip.folder / "in"}
        return faceaudit.redact_test(**folders, detector=clip.detector, quick=True).release

    clip.press("b Delete e")
    clip.update()
    assert audit().uncovered == 1
    clip.open("clip")
    assert clip.text("note") == "1 region to cover or dismiss."
    clip.press("x")
    clip.update()
    after = audit()
    assert (after.uncovered, after.kept) == (0, 0)
