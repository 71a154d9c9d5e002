import shlex
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from faceaudit import redact
from faceaudit.audits.reidentification.audit import redact_test
from faceaudit.errors import InputError
from faceaudit.inspection.untouched import looks_clear
from faceaudit.redaction.methods.filters import blur, pixelate
from faceaudit.regions.crops import resized
from tests.advice import follow
from tests.people import best, blacked, control, nosed, portrait, write, write_people


def exposures(result):
    return {exposure.kind: exposure.pictures for exposure in result.exposures}


def large(pixels):
    return resized(pixels, (144, 144))


def test_a_clean_release_with_no_gallery_cannot_pass(tmp_path, probes, detector):
    """The detector finds none of these faces, so nothing proves that the blur hides them."""
    released = write_people(tmp_path, photos=[9], change=lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 3))
    assert control(redact_test(released=released, originals=probes), "untouched-faces").status == "not-run"
    result = redact_test(released=released, originals=probes, detector=detector, max_leakage=0.5)
    assert (result.verdict, result.findings, result.exposures) == ("inconclusive", [], [])
    assert control(result, "originals").status == control(result, "untouched-faces").status == "held"


def test_one_untouched_face_fails_whatever_the_average(tmp_path, probes):
    released = write_people(tmp_path / "r", photos=[9], change=blacked)
    (released / "person-03/9.png").unlink()
    missed = write(released / "person-03/9_anonymized.jpg", portrait(3, 9), quality=80)
    result = redact_test(released=released, originals=probes, per_photo=tmp_path / "list.csv")
    assert result.verdict == "fail" and exposures(result) == {"untouched-face": 1}
    assert (tmp_path / "list.csv").read_text().splitlines()[1:] == [
        f"{missed},released,untouched-face,,,,,{probes}/person-03/9.png,10 12 38 42,"
    ]
    missed.unlink()
    follow(result, "withdraw its file", redact_test(released=released, originals=probes))


@pytest.mark.parametrize(
    ("fields", "kind"), [({0x8825: {1: "N", 2: (52.0, 1.0, 2.0)}}, "gps"), ({0x013B: "Anna Smith"}, "names")]
)
def test_redacting_again_removes_what_the_metadata_exposes(tmp_path, detector, fields, kind):
    (exif := Image.Exif()).update(fields)
    write(tmp_path / "r/a.jpg", blacked(portrait(0, 0)), exif=exif)
    result = redact_test(released=tmp_path / "r")
    write(tmp_path / "o/a.png", nosed(portrait(0, 0), (20, 28)), exif=exif)
    redact(tmp_path / "o", out=tmp_path / "again", detector=detector)
    assert exposures(result) == {kind: 1}
    follow(result, "when it is given the originals", redact_test(released=tmp_path / "again"))


@pytest.mark.parametrize(
    "change",
    [lambda p: p[20:130, 14:124], lambda p: resized(p[10:130, 20:140], (144, 144)), lambda p: p[:, ::-1]],
    ids=["cropped", "zoomed", "mirrored"],
)
def test_reframing_is_not_redaction(tmp_path, change):
    originals = write_people(tmp_path / "o", 5, [9], large)
    released = write_people(tmp_path / "r", 5, [9], lambda pixels: change(large(pixels)))
    assert exposures(redact_test(released=released, originals=originals)) == {"untouched-face": 5}


def test_a_misnamed_release_does_not_borrow_its_originals_control(tmp_path, gallery, probes):
    for person in range(20):
        write(tmp_path / f"person-{person:02}/9.png", portrait((person + 1) % 20, 9))
    result = redact_test(released=tmp_path, gallery=gallery, originals=probes, max_leakage=0.6)
    assert control(result, "unredacted", "face").status == "held"
    assert (result.verdict, control(result, "originals").status) == ("inconclusive", "failed")


def test_the_right_originals_mend_a_release_that_had_the_wrong_ones(tmp_path):
    released = write_people(tmp_path / "r", 3, [9], blacked)
    wrong, right = (write_people(tmp_path / str(photo), 3, [photo]) for photo in (8, 9))
    stuck, mended = (redact_test(released=released, originals=folder) for folder in (wrong, right))
    follow(stuck, "the folder that the release was made from", mended)


def test_with_no_originals_a_safe_looking_release_is_inconclusive(tmp_path):
    gallery, released = write_people(tmp_path / "g", 10), write_people(tmp_path / "r", 10, [9], blacked)
    result = redact_test(released=released, gallery=gallery, max_leakage=0.9)
    assert (result.verdict, control(result, "unredacted").status) == ("inconclusive", "not-run")


def test_a_copy_is_untouched_even_if_the_detector_misses_its_face(tmp_path, detector):
    gallery, copies = write_people(tmp_path / "g", 2), write_people(tmp_path / "r", 2, [9])
    result = redact_test(released=copies, originals=copies, gallery=gallery, detector=detector)
    assert exposures(result) == {"untouched-face": 2}


def test_a_detector_alone_finds_the_face_that_was_missed(tmp_path, detector):
    write(tmp_path / "a.png", blacked(nosed(portrait(0, 0), (20, 28))))
    write(tmp_path / "b.png", nosed(portrait(1, 0), (20, 28)))
    assert exposures(redact_test(released=tmp_path, detector=detector)) == {"untouched-face": 1}


@pytest.mark.parametrize(("change", "clear"), [(lambda p: p, True), (blur, False), (pixelate, False)])
def test_a_detected_face_may_still_have_been_redacted(change, clear):
    assert looks_clear(change(large(portrait(0, 0))), (0, 0, 144, 144)) is clear


def tool(code):
    script = f"import sys; from PIL import Image, ImageChops; given, made = sys.argv[1:]; {code}"
    return f"{shlex.join([sys.executable, '-c', script])} {{input}} {{output}}"


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few; people")
    gallery = write_people(folder / "g", 4, [0], hair=True)
    return {"gallery": gallery, "released": write_people(folder / "r", 4, [9], lambda p: 255 - p, hair=True)}


def test_the_tool_itself_makes_the_parrot_and_cannot_harm_the_gallery(few):
    before = [path.read_bytes() for path in few["gallery"].rglob("*.png")]
    result = redact_test(
        **few, command=tool("ImageChops.invert(Image.open(given)).save(made); open(given, 'w')")
    )
    assert next(f.accuracy for f in result.findings if f.attack == "parrot-correlation") == 1
    assert best(result, "released", "scene") == 1 and control(result, "command").status == "held"
    assert [path.read_bytes() for path in few["gallery"].rglob("*.png")] == before
    copying = redact_test(**few, command=tool("Image.open(given).save(made)"))
    assert (copying.verdict, control(copying, "command").status) == ("inconclusive", "failed")
    follow(copying, "the tool and the settings", result)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (tool("sys.exit('no licence')"), r"exited with 1 .*\(no licence\)"),
        (tool("pass"), "wrote nothing"),
        (tool("open(made, 'w').write('x')"), "not a picture"),
        ("no-such-tool {input} {output}", "not a program"),
        ("cp {input}", r"needs \{input\} and \{output\}"),
    ],
)
def test_a_tool_that_fails_stops_the_audit(few, command, cause):
    with pytest.raises(InputError, match=cause):
        redact_test(**few, command=command)


@pytest.mark.parametrize("rows", [40, 48])
def test_a_release_that_is_mostly_black_still_matches_its_originals(tmp_path, probes, rows):
    released = write_people(tmp_path, photos=[9], change=lambda p: np.vstack([0 * p[:rows], p[rows:]]))
    assert control(redact_test(released=released, originals=probes), "originals").figures["unlike"] == 0


def painted(rows, change, columns=slice(None)):
    def paint(pixels):
        pixels = pixels.copy()
        pixels[rows, columns] = change(pixels[rows, columns])
        return pixels

    return paint


WHOLE = slice(None)
COVERS = {
    "a see-through box": (painted(WHOLE, lambda p: 0.25 * p), True),
    "a white veil": (painted(WHOLE, lambda p: 0.3 * p + 178), True),
    "inverted": (painted(WHOLE, lambda p: 255 - p), True),
    "recoloured": (painted(WHOLE, lambda p: p[..., ::-1] * (1, 0.9, 0.5)), True),
    "an eye bar": (painted(slice(60, 80), np.zeros_like), True),
    "a mouth mask": (painted(slice(85, None), np.zeros_like), True),
    "an upper half": (painted(slice(0, 88), np.zeros_like), True),
    "a solid box": (painted(WHOLE, np.zeros_like), False),
    "a blur": (blur, False),
    "a mosaic": (pixelate, False),
    "another face": (lambda _: large(portrait(1, 0)), False),
}


@pytest.mark.parametrize(("cover", "exposed"), COVERS.values(), ids=COVERS)
def test_a_face_that_is_plain_to_see_under_its_cover(tmp_path, cover, exposed):
    write(tmp_path / "o/a.png", large(portrait(0, 0)))
    write(tmp_path / "r/a.jpg", cover(large(portrait(0, 0))), quality=90)
    (tmp_path / "boxes.csv").write_text("file,x1,y1,x2,y2\na.jpg,30,36,114,126\n")
    result = redact_test(released=tmp_path / "r", originals=tmp_path / "o", faces=tmp_path / "boxes.csv")
    assert exposures(result) == ({"untouched-face": 1} if exposed else {})
