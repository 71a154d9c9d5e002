import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageCms

from faceaudit import InputError
from faceaudit.data.people import read_people
from faceaudit.data.pictures import list_pictures, read_fitted, read_picture

GREY = np.add.outer(np.arange(40) * 3, np.arange(60) * 2).astype(np.uint8)
COLOUR = np.stack([GREY, 255 - GREY, GREY // 2], axis=2)


def distance(first, second):
    return np.abs(first.astype(int) - second).max()


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGBA", "a.png"), ("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("RGB", "a.avif"), ("RGB", "A.BMP")],
)
def test_colour_modes_read_as_rgb(tmp_path, mode, name):
    Image.fromarray(COLOUR).convert(mode).save(tmp_path / name, quality=100)
    assert distance(read_picture(tmp_path / name), COLOUR) <= 6


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257], ids=["8-bit", "16-bit"])
def test_grey_is_scaled_not_clipped(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert distance(read_picture(tmp_path / name), GREY[..., None]) == 0


def test_pixels_under_transparency_stay_hidden(tmp_path):
    Image.fromarray(np.dstack([COLOUR, 0 * GREY])).save(tmp_path / "a.png")
    assert (read_picture(tmp_path / "a.png") == 255).all()


def test_resizing_matches_torch_with_antialiasing():
    noise = np.random.default_rng(0).integers(0, 256, (90, 90, 3), dtype=np.uint8)
    tensor = torch.tensor(noise).permute(2, 0, 1)[None].float()
    expected = torch.nn.functional.interpolate(tensor, 32, mode="bilinear", antialias=True)[0].permute(
        1, 2, 0
    )
    assert distance(read_fitted(noise, (32, 32)), expected.round().int().numpy()) <= 1


def test_a_wide_picture_is_cropped_unless_stretched():
    assert distance(read_fitted(COLOUR, (40, 40)), COLOUR[:, 10:50]) == 0
    assert distance(read_fitted(COLOUR, (40, 40), crop=None)[:, 0], COLOUR[:, 0]) <= 2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[: len(whole) // 2], "cut short"),
        (lambda whole: b"", "empty"),
        (lambda whole: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_damaged_picture_is_named(tmp_path, damage, cause):
    path = tmp_path / "face.jpg"
    Image.fromarray(COLOUR).save(path, quality=100)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"face.jpg.*{cause}"):
        read_picture(path)


def test_a_large_picture_is_read_whole(tmp_path):
    tall = np.random.default_rng(0).integers(0, 256, (1000, 5, 3), np.uint8)
    Image.fromarray(tall).save(tmp_path / "a.png")
    assert np.array_equal(read_picture(tmp_path / "a.png"), tall)


def test_a_phones_heic_is_read():
    halves = read_picture(Path(__file__).with_name("red-over-blue.heic")).reshape(2, -1, 3).mean(axis=1)
    assert halves == pytest.approx(np.array([[200, 0, 0], [0, 0, 200]]), abs=12)


def test_a_link_back_to_its_own_folder_is_named(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a/again").symlink_to(tmp_path)
    with pytest.raises(InputError, match="again links to a folder that it lies in"):
        list_pictures(tmp_path)


def test_people_keep_torchvisions_order_without_system_files(tmp_path):
    for name in (
        "b/1.JPG",
        "b/._1.JPG",
        "b/Thumbs.db",
        "B2/1.png",
        "10/1.png",
        "__MACOSX/b/1.jpg",
        ".DS_Store",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).touch()
    (tmp_path / "9").mkdir()
    assert [(name, len(photos)) for name, photos in read_people(tmp_path).items()] == [
        ("10", 1),
        ("9", 0),
        ("B2", 1),
        ("b", 1),
    ]
    assert len(list_pictures(tmp_path)) == 3


STORED = {
    2: np.fliplr,
    3: lambda p: np.rot90(p, 2),
    4: np.flipud,
    5: lambda p: p.swapaxes(0, 1),
    6: np.rot90,
    7: lambda p: np.rot90(p, 2).swapaxes(0, 1),
    8: lambda p: np.rot90(p, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.avif", "a.tif", "grey.tif"])
def test_every_orientation_in_every_format(tmp_path, name, orientation):
    exif, pixels = Image.Exif(), GREY if "grey" in name else COLOUR
    exif[0x0112] = orientation
    Image.fromarray(STORED[orientation](pixels)).save(tmp_path / name, exif=exif, quality=100)
    assert distance(read_picture(tmp_path / name), np.atleast_3d(pixels)) <= 8


def chunk(kind, body, checksum=None):
    return len(body).to_bytes(4) + kind + body + (checksum or zlib.crc32(kind + body).to_bytes(4))


def turned_exif(*tags):
    return (
        b"II*\0\x08\0\0\0"
        + len(tags).to_bytes(2, "little")
        + b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
        + bytes(4)
    )


SIDEWAYS = (274, 3, 1, b"\6")


@pytest.mark.parametrize(
    "tags",
    [
        (SIDEWAYS, (282, 2, 3, b"72")),
        ((274, 2, 2, b"6"),),
        ((274, 1, 1, b"\6"),),
        (SIDEWAYS, (315, 2, 900, b"\xff")),
    ],
)
def test_mistyped_and_broken_tags_do_not_matter(tmp_path, tags):
    Image.fromarray(np.rot90(COLOUR)).save(
        tmp_path / "a.jpg", exif=b"Exif\0\0" + turned_exif(*tags), quality=100
    )
    assert distance(read_picture(tmp_path / "a.jpg"), COLOUR) <= 6


@pytest.mark.parametrize("at", [33, -12], ids=["before the pixels", "after them"])
@pytest.mark.parametrize(
    "added",
    [
        chunk(b"zTXt", b"k\0\0" + zlib.compress(bytes(2**22))),
        chunk(b"tEXt", b"k\0v", b"oops"),
        chunk(b"iCCP", b"p\0\7x"),
        chunk(b"pHYs", b""),
    ],
    ids=["large", "checksum", "profile", "short"],
)
def test_whole_pixels_are_enough(tmp_path, added, at):
    Image.fromarray(np.rot90(COLOUR)).save(path := tmp_path / "a.png", exif=turned_exif(SIDEWAYS))
    path.write_bytes(path.read_bytes()[:at] + added + path.read_bytes()[at:])
    assert distance(read_picture(path), COLOUR) == 0


@pytest.mark.parametrize(("name", "lost"), [("a.jpg", 2), ("a.png", 12)])
def test_a_file_that_lacks_only_its_end_mark(tmp_path, name, lost):
    Image.fromarray(COLOUR).save(path := tmp_path / name)
    whole = read_picture(path)
    path.write_bytes(path.read_bytes()[:-lost])
    assert distance(read_picture(path), whole) == 0


def test_twelve_bits_are_scaled_by_their_own_white(tmp_path):
    tags = {256: 2, 257: 1, 258: 12, 259: 1, 262: 1, 273: 8 + 2 + 8 * 12 + 4, 278: 1, 279: 3}
    (tmp_path / "a.tif").write_bytes(
        turned_exif(*((tag, 3, 1, bytes([n])) for tag, n in tags.items())) + b"\xff\xf8\0"
    )
    assert read_picture(tmp_path / "a.tif")[0, :, 0].tolist() == [255, 128]


def test_a_picture_is_known_by_its_content_but_a_raw_file_is_not(tmp_path):
    for name, kind in (("photo", "JPEG"), ("a.jpg_large", "WEBP"), ("a.dng", "TIFF")):
        Image.fromarray(COLOUR).save(tmp_path / name, kind)
    assert [path.name for path in list_pictures(tmp_path)] == ["a.jpg_large", "photo"]


def test_a_profile_is_converted_to_srgb(tmp_path):
    swapped = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = swapped.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.fromarray(COLOUR[..., ::-1]).save(tmp_path / "a.png", icc_profile=swapped)
    Image.fromarray(COLOUR).save(tmp_path / "b.png", icc_profile=b"no profile")
    assert max(distance(read_picture(tmp_path / name), COLOUR) for name in ("a.png", "b.png")) <= 1


@pytest.mark.parametrize(
    ("points", "stored", "shown"),
    [
        ((12, 13), (234, 51, 35), (255, 0, 0)),  # sRGB's red in Display P3
        (
            (9, 16),
            (97, 97, 97),
            (100, 100, 100),
        ),  # ITU-R BT.2408's grey card: a signal of 38%, and 26 cd/m² of 203
        ((9, 18), (97, 97, 97), (100, 100, 100)),
        ((9, 16), (255, 255, 255), (255, 255, 255)),
    ],
)
@pytest.mark.parametrize("name", ["a.png", "a.avif"])
def test_wide_and_hdr_colours_are_converted(tmp_path, name, points, stored, shown):
    Image.new("RGB", (16, 16), stored).save(path := tmp_path / name, quality=100)
    data = path.read_bytes()
    if name == "a.png":
        path.write_bytes(data[:33] + chunk(b"cICP", bytes([*points, 0, 1])) + data[33:])
    else:
        before, mark, after = data.partition(b"colrnclx")
        path.write_bytes(before + mark + struct.pack(">HH", *points) + after[4:])
    assert distance(read_picture(path), shown) <= 8
