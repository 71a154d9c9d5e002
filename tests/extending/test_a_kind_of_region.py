"""A kind of region is its own file and one row of `REGION_KINDS`."""

import csv

import numpy as np
import pytest

import faceaudit
from faceaudit.data.pictures import read_picture
from faceaudit.regions.kinds import REGION_KINDS
from tests.extending.toy_region import KIND
from tests.filming import film, watch
from tests.people import pattern, write

COVER = "faces,stickers"


@pytest.fixture(autouse=True)
def plugged_in(monkeypatch):
    monkeypatch.setitem(REGION_KINDS, "sticker", KIND)


def scene(left=80):
    pixels = pattern(np.random.default_rng(0), 30, 160).clip(60, 200).astype(np.uint8)
    pixels[24:32, 24:32] = (255, 0, 0)
    pixels[100:116, left : left + 16] = (0, 255, 0)
    return pixels


def rows(done):
    with done.boxes.open(newline="") as table:
        return list(csv.DictReader(table))


def test_it_gets_its_own_mask_and_is_filled_under_a_method_that_does_not_suit_it(cli, detector, tmp_path):
    write(tmp_path / "in/a.png", scene())
    run = cli(
        "redact",
        tmp_path / "in",
        "--out",
        tmp_path / "out",
        "--detector",
        detector,
        "--method",
        "blur",
        "--cover",
        "faces,stickers",
    )
    assert "(faces: 1, stickers: 1)" in run.stdout
    released = read_picture(tmp_path / "out/a.png")
    assert np.array_equal(np.argwhere(released.max(axis=2) == 0)[[0, -1]], [[92, 72], [123, 103]])
    assert released[28, 28, 0] < 220  # the face is blurred


def test_a_method_that_suits_it_is_applied(detector, tmp_path):
    write(tmp_path / "in/a.png", scene())
    faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", detector=detector, cover=COVER, method="pixelate:32"
    )
    patch = read_picture(tmp_path / "out/a.png")[92:124, 72:104]
    assert np.abs(patch - scene()[92:124, 72:104].mean(axis=(0, 1))).max() <= 1


def test_it_is_stored_in_the_table_where_it_can_be_corrected(audit, detector, tmp_path):
    write(tmp_path / "in/a.png", scene())
    done = faceaudit.redact(tmp_path / "in", out=tmp_path / "out", detector=detector, cover=COVER)
    face, sticker = rows(done)
    assert (face["kind"], sticker["kind"], sticker["x1"], sticker["y2"]) == ("face", "sticker", "80", "116")
    assert audit().release.faces == 1
    with done.boxes.open("w", newline="") as table:
        writer = csv.DictWriter(table, face)
        writer.writeheader()
        writer.writerows([face, sticker | {"keep": "yes"}])
    done = faceaudit.redact(tmp_path / "in", out=tmp_path / "out", detector=detector, cover=COVER)
    assert [(row["kind"], row["keep"]) for row in rows(done)] == [("face", ""), ("sticker", "yes")]
    assert np.array_equal(read_picture(tmp_path / "out/a.png")[80:], scene()[80:])


def test_it_is_tracked_through_a_video(detector, tmp_path):
    film(tmp_path / "in/a.mp4", [scene(20 + 2 * number) for number in range(40)])
    done = faceaudit.redact(
        tmp_path / "in", out=tmp_path / "out", detector=detector, cover=COVER, method="blur"
    )
    assert len({row["track"] for row in rows(done) if row["kind"] == "sticker"}) == 1
    for number, (_, pixels) in enumerate(watch(tmp_path / "out/a.mp4")):
        assert pixels[100:116, 20 + 2 * number : 36 + 2 * number].max() < 30
        assert pixels[20:36, 20:36].mean() > 60  # the face is blurred, not filled
