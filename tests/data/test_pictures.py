from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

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


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(COLOUR)).save(tmp_path / "a.png", exif=exif)
    assert distance(read_picture(tmp_path / "a.png"), COLOUR) == 0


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
