import cv2
import numpy as np
import pytest

from faceaudit.data.video import read_video
from faceaudit.inspection.bare_frames import BareFaceSearch
from faceaudit.inspection.video_originals import lined_up
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.region import Face
from faceaudit.regions.track import Track
from tests.filming import film
from tests.people import control, pattern

BOX = (44, 28, 76, 60)


def scene(seed=0, face=100, moment=0):
    """A face that stands still, and beside it something that moves."""
    pixels = pattern(np.random.default_rng(seed), 20, 160)[:120]
    pixels[80:] = np.roll(pixels[80:], 6 * moment, axis=1)
    pixels[26:62, 42:78] = pattern(np.random.default_rng(face), 14, 36)
    pixels = pixels.clip(50, 200).astype(np.uint8)
    pixels[42:48, 58:64] = (255, 0, 0)
    return pixels


def clip(seed=0, moments=range(12)):
    return [scene(seed, moment=moment) for moment in moments]


def covered(pixels):
    return cv2.rectangle(pixels.copy(), (36, 20), (84, 68), (0, 0, 0), -1)


@pytest.fixture
def is_bare(detector, monkeypatch):
    # The test detector's boxes have one size, which a close look would change.
    monkeypatch.setattr(
        "faceaudit.inspection.bare_frames.face_at",
        lambda pixels, _, own: next(iter(own.detect(pixels)), None),
    )
    return lambda released, original, kept=(): bool(
        BareFaceSearch([], kept, False, FaceDetector(detector), PeopleModel()).at(
            0, released, original, False
        )
    )


def test_an_original_excuses_only_a_face_that_it_shows_to_be_replaced(is_bare):
    assert is_bare(scene(), None) and is_bare(scene(), scene())
    assert not is_bare(scene(face=101), scene())
    assert is_bare(scene(face=101), scene(seed=1))  # another scene
    assert is_bare(scene(face=101), scene(moment=1))  # another moment
    assert is_bare(scene(), covered(scene()))  # no face there
    assert is_bare(scene(), np.roll(scene(), 8, axis=1))


@pytest.mark.parametrize(
    ("score", "face_in_original", "bare"), [(0.8, True, False), (0.9, True, True), (0.8, False, True)]
)
def test_a_doubtful_face_on_its_side_does_not_count_in_an_upright_frame(
    detector, monkeypatch, score, face_in_original, bare
):
    released = np.random.default_rng(0).integers(60, 200, (128, 128, 3), np.uint8)
    original = released.copy()
    original[16:24, 16:24] = (255 * face_in_original, 0, 0)
    hand = Face((70, 70, 110, 110), score=score, turns=1)
    monkeypatch.setattr("faceaudit.inspection.bare_frames.detect_exhaustively", lambda *_: [hand])
    search = BareFaceSearch([], [], False, FaceDetector(detector), PeopleModel())
    assert bool(search.at(0, released, original, True)) == bare


def test_a_decision_to_keep_a_face_holds_only_where_the_release_shows_its_original(is_bare):
    kept = [Track([Face(BOX, keep="matched", seconds=seconds) for seconds in (0, 1)])]
    assert not is_bare(scene(), scene(), kept)
    assert is_bare(scene(seed=1, face=101), scene(), kept)


@pytest.mark.parametrize(
    ("released", "box"),
    [
        ([covered(one) for one in clip()], BOX),
        ([covered(one)[10:, 20:140].copy() for one in clip()], (24, 18, 56, 50)),
        ([covered(one)[:, ::-1].copy() for one in clip()], (84, 28, 116, 60)),
        (clip(moments=range(4, 16)), None),
        (clip(moments=range(0, 24, 2)), None),
        (clip(moments=range(11, -1, -1)), None),
        (clip(seed=1), None),
    ],
    ids=["same", "cropped", "mirrored", "later", "faster", "reversed", "another"],
)
def test_an_original_is_laid_over_the_release_or_else_is_none(tmp_path, released, box):
    videos = (read_video(film(tmp_path / f"{n}.mp4", one, 10)) for n, one in enumerate((released, clip())))
    original = lined_up(*videos)
    placed = original and original.placed([Track([Face(BOX, seconds=0)])])[0].best.box
    assert placed == (box and pytest.approx(box, abs=1.5))


def test_a_held_frame_is_compared_with_every_copy_of_it(tmp_path):
    before = film(tmp_path / "a.mp4", clip(moments=range(3)), times=[0, 100, 1000])
    release = read_video(film(tmp_path / "b.mp4", clip(moments=[0, *[1] * 9, 2]), 10))
    paired = lined_up(release, read_video(before)).paired(release.frames())
    assert [round(frame.time, 1) for _, frame in paired] == [0, *[0.1] * 9, 1]


@pytest.mark.parametrize("released", [[one[8:, 16:].copy() for one in clip()], clip(seed=1)])
def test_a_clip_that_was_never_redacted_fails_whatever_its_original(audit, tmp_path, released):
    film(tmp_path / "in/a.mp4", clip())
    film(tmp_path / "out/a.mp4", released)
    result = audit()
    assert [exposure.kind for exposure in result.exposures] == ["untouched-face"]
    assert (control(result, "originals").status == "held") == (released[0].shape[0] < 120)
