"""What is no face is spared, a picture with nothing to hide is copied, and whole people can be covered."""

from functools import partial

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

import faceaudit
from faceaudit.data.pictures import read_picture
from tests.filming import film, watch
from tests.people import pattern, write

PERSON, DOG = (0, 0, 255), (255, 255, 0)
SURE, FAIR, WEAK = 255, 246, 238  # shades of red, which the test detector scores 1, 0.74 and 0.39


def scene(body=None, face=None, top=40):
    pixels = pattern(np.random.default_rng(0), 30, 256).clip(60, 200).astype(np.uint8)
    if body:
        pixels[top:220, 90:170] = body
    if face:
        pixels[64:72, 120:128] = (face, 0, 0)
    return pixels


@pytest.fixture
def redact(detector, tmp_path):
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


@pytest.mark.parametrize(
    ("pixels", "outcome"),
    [
        (scene(), "intact"),
        (scene(face=WEAK), "intact"),
        (scene(DOG, FAIR), "intact"),
        (scene(face=FAIR), "covered"),  # nothing says what else it is
        (scene(PERSON, WEAK), "covered"),
        (scene(DOG, SURE), "covered"),
        (scene(PERSON), "held back"),
        (scene(PERSON, top=0), "intact"),  # legs
    ],
)
def test_a_doubtful_face_needs_a_person_and_a_person_needs_a_face(redact, people, tmp_path, pixels, outcome):
    write(tmp_path / "in/a.png", pixels)
    (done,) = redact().pictures
    released = done.output and read_picture(done.output)
    assert outcome == (
        "held back" if released is None else "intact" if (released == pixels).all() else "covered"
    )
    assert outcome != "covered" or not released[64:72, 120:128].any()


def test_a_distant_person_with_no_face_has_their_head_covered(redact, people, tmp_path):
    pixels = scene()
    pixels[100:170, 100:120] = PERSON
    write(tmp_path / "in/a.png", pixels)
    released = read_picture(redact().pictures[0].output)
    assert not released[100:115, 100:120].any() and (released[140:] == pixels[140:]).all()


def test_a_picture_with_a_sure_face_is_not_asked_about(redact, people, tmp_path):
    pixels = scene(face=SURE)
    pixels[200:208, 200:208] = (WEAK, 0, 0)
    write(tmp_path / "in/a.png", pixels)
    assert len(redact().pictures[0].faces) == 2 and not people


def test_a_small_face_in_a_large_photo_is_judged_up_close(redact, people, tmp_path):
    pixels = np.full((1700, 1700, 3), 128, np.uint8)
    pixels[800:900, 796:812] = PERSON
    pixels[800:808, 800:808] = (WEAK, 0, 0)
    write(tmp_path / "in/a.png", pixels)
    assert not read_picture(redact().pictures[0].output)[800:808, 800:808].any()


def test_without_the_model_nothing_is_spared_and_the_note_says_what_to_fetch(redact, tmp_path):
    write(tmp_path / "in/a.png", scene(DOG, FAIR))
    write(tmp_path / "in/b.png", scene())
    done = redact()
    assert [(len(one.faces), bool(one.output)) for one in done.pictures] == [(1, True), (0, False)]
    assert any("faceaudit fetch people" in note for note in done.notes)
    with pytest.raises(faceaudit.InputError, match="faceaudit fetch people"):
        redact(cover="people")


def test_the_audit_lets_a_dog_pass_and_not_a_person(redact, audit, people, tmp_path):
    for body, exposed in ((DOG, []), (PERSON, ["untouched-face"])):
        pixels = scene(body, FAIR)
        pixels[74:100, 104:144] = pattern(np.random.default_rng(1), 40, 40)[:26].clip(60, 200)
        for folder in ("in", "out"):
            write(tmp_path / folder / "a.png", pixels)
        assert [one.kind for one in audit().exposures] == exposed


def test_a_track_is_asked_about_once(redact, people, tmp_path):
    for name, body in (("dog", DOG), ("person", PERSON)):
        film(tmp_path / f"in/{name}.mp4", [scene(body, FAIR)] * 30, pixels="yuv444p", crf="0")
    film(tmp_path / "in/turned-away.mp4", [scene(PERSON)] * 3)
    dog, person, away = redact().pictures
    assert (len(dog.faces), bool(person.faces), away.output) == (0, True, None)
    assert all(pixels[64:72, 120:128].max() > 150 for _, pixels in watch(dog.output))
    assert len(people) <= 2 + 2 + 2  # once a track, and a sample of the two videos that are left with no face


def test_covering_people_takes_their_bodies_and_every_face(redact, people, tmp_path):
    pixels = scene(PERSON)
    pixels[8:16, 232:240] = (SURE, 0, 0)
    write(tmp_path / "in/a.png", pixels)
    write(tmp_path / "in/b.png", scene(PERSON))
    film(tmp_path / "in/c.mp4", [scene(PERSON)] * 12)
    first, second, video = redact(cover="people").pictures
    for released in (read_picture(first.output), read_picture(second.output), watch(video.output)[-1][1]):
        assert released[40:220, 90:170].max() < 30 < released[240:, :60].min()
    assert not read_picture(first.output)[8:16, 232:240].any()


@pytest.mark.parametrize(("suffix", "orientation"), [("jpg", 1), ("jpg", 6), ("webp", 1), ("png", 1)])
def test_a_picture_with_nothing_to_hide_keeps_its_pixels_and_loses_its_metadata(
    redact, audit, people, tmp_path, suffix, orientation
):
    exif, notes = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({ExifTags.Base.Artist: "Firstname Surname", ExifTags.Base.Orientation: orientation})
    notes.add_text("Author", "Firstname Surname")
    (tmp_path / "in").mkdir()
    original = tmp_path / f"in/a.{suffix}"
    Image.fromarray(scene()[:200]).save(original, quality=70, exif=exif, pnginfo=notes, comment=b"Surname")
    original.write_bytes(original.read_bytes() + b"Surname")
    output = redact().pictures[0].output
    assert np.array_equal(read_picture(output), read_picture(original))
    assert b"Surname" not in output.read_bytes() and output.stat().st_size < original.stat().st_size
    result = audit()
    assert not result.exposures and all(
        one.status == "held" for one in result.controls if one.name == "metadata"
    )


@pytest.mark.parametrize("hiding", ["transparency", "a later frame"])
def test_pixels_that_no_search_saw_are_not_copied(redact, people, tmp_path, hiding):
    (tmp_path / "in").mkdir()
    hidden = Image.fromarray(scene(PERSON, SURE))
    if hiding == "transparency":
        hidden.putalpha(0)
        hidden.save(tmp_path / "in/a.png")
    else:
        Image.fromarray(scene()).save(tmp_path / "in/a.png", save_all=True, append_images=[hidden])
    with Image.open(redact().pictures[0].output) as released:
        assert not released.is_animated and released.getpixel((124, 68))[:3] != (SURE, 0, 0)
