"""What must hold for any picture, boxes, mask and method."""

from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faceaudit.audits.reidentification.crops import crops_for
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.filters import blur, pixelate
from faceaudit.redaction.methods.redactor import Redactor, redacted
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import Face

covers = st.builds(
    Mask, st.sampled_from(["face", "head"]), st.sampled_from(["rectangle", "ellipse"]), st.floats(0, 1)
)
methods = st.sampled_from(
    [
        "blur",
        "blur:2",
        "blur:999",
        "pixelate",
        "pixelate:2",
        "pixelate:999",
        "black-box",
        "k-same:2",
        "k-same-eigen:2",
    ]
)


@st.composite
def photos(draw):
    """Noise with two to four people's boxes, which may overlap each other and the picture's edge."""
    width, height = draw(st.integers(1, 90)), draw(st.integers(1, 90))
    pixels = np.random.default_rng(draw(st.integers(0, 9))).integers(1, 256, (height, width, 3), np.uint8)
    faces = []
    for person in range(draw(st.integers(2, 4))):
        across, down = draw(st.floats(2, 120)), draw(st.floats(2, 120))
        x, y = draw(st.floats(1 - across, width - 1)), draw(st.floats(1 - down, height - 1))
        faces.append(Face((x, y, x + across, y + down), str(person)))
    return Frame(Path("a.png"), faces, (width, height), kept=pixels)


def after_method(photo, method, mask):
    return redacted(photo, photo.pixels(), Method.parse(method).prepare([photo], Redactor(mask), 0), mask)


def within(photo, box_of, slack=0.0):
    """The pixels whose centres lie in any face's box."""
    y, x = np.mgrid[: photo.size[1], : photo.size[0]] + 0.5
    boxes = [np.add(box_of(face.box), [-slack, -slack, slack, slack]) for face in photo.faces]
    return np.any([(x1 <= x) & (x <= x2) & (y1 <= y) & (y <= y2) for x1, y1, x2, y2 in boxes], axis=0)


@given(photos(), methods, covers)
def test_nothing_changes_outside_the_cover_or_in_the_original(photo, method, mask):
    before = photo.pixels().copy()
    after, outside = after_method(photo, method, mask), ~within(photo, mask.box, slack=1)
    assert (after.shape, after.dtype) == (before.shape, before.dtype)
    assert np.array_equal(after[outside], before[outside])
    assert np.array_equal(photo.pixels(), before)


@given(photos(), covers)
def test_a_black_box_leaves_no_pixel_of_any_face(photo, mask):
    if mask.shape == "ellipse":  # it holds the box's corners from √2 times its size
        mask = Mask(mask.region, "ellipse", mask.margin + 0.3)
    assert not after_method(photo, "black-box", mask)[within(photo, lambda box: box)].any()


@given(photos(), covers)
def test_the_face_view_sees_no_pixel_that_was_left_clear(photo, mask):
    after = after_method(photo, "black-box", mask)
    inside = crops_for(mask, FaceSource("centre"), [])[0].cut
    assert not any(inside(after, face, 32).any() for face in photo.faces)


@given(photos(), st.integers(2, 40))
def test_pixelation_leaves_no_more_colours_than_blocks(photo, block):
    height, width, _ = photo.pixels().shape
    colours = np.unique(pixelate(photo.pixels(), block).reshape(-1, 3), axis=0)
    assert len(colours) <= max(1, width // block) * max(1, height // block)


@given(photos(), st.none() | st.integers(3, 500))
def test_blur_takes_most_of_the_finest_detail(photo, kernel):
    noise = np.tile(photo.pixels(), (3, 3, 1)).astype(int)
    steps = [np.abs(np.diff(x.astype(int), axis=1)).sum() for x in (noise, blur(noise.astype("u1"), kernel))]
    assert steps[1] <= 0.6 * steps[0]
