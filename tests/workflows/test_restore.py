"""`redact --seal` and `restore`."""

import io
import shutil
import subprocess
import tarfile
from functools import partial

import av
import numpy as np
import pyrage
import pytest

import faceaudit
from faceaudit.data.files import every_file
from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from tests.filming import film
from tests.people import write_event
from tests.redaction.test_video import pictures

IDENTITY = pyrage.x25519.Identity.generate()
PUBLIC = str(IDENTITY.to_public())


@pytest.fixture
def redact(detector, tmp_path):
    write_event(tmp_path / "in", range(3), [0])
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector, seal=PUBLIC)


@pytest.fixture
def restore(tmp_path):
    (tmp_path / "key.txt").write_text(f"# made for a test\r\n{IDENTITY}\r\n", "utf-16")
    return partial(faceaudit.restore, tmp_path / "out", key=tmp_path / "key.txt", out=tmp_path / "back")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in every_file(folder)}


@pytest.mark.parametrize("options", [{}, {"method": "blur", "shape": "ellipse", "region": "head"}])
def test_the_originals_come_back_and_the_release_is_as_without_a_seal(redact, restore, tmp_path, options):
    redact(**options)
    redact(**options, out=tmp_path / "plain", seal=None)
    assert contents(tmp_path / "out") == contents(tmp_path / "plain")
    restored = restore()
    assert len(restored) == 3
    for path in restored:
        assert np.array_equal(read_picture(path), read_picture(tmp_path / "in" / path.name))
        assert not np.array_equal(read_picture(path), read_picture(tmp_path / "out" / path.name))


@pytest.mark.parametrize(("pixels", "size"), [("yuv420p", 160), ("yuv444p", 159), ("yuv420p10le", 160)])
def test_a_video_comes_back_exactly_where_it_was_covered(redact, restore, tmp_path, pixels, size):
    film(tmp_path / "in/a.mp4", [one[:, :size].copy() for one in pictures(12)], pixels=pixels)
    redact()

    def frames(path):
        with av.open(str(path)) as container:
            kind = "rgb48le" if "10" in pixels else "rgb24"
            return np.stack([frame.to_ndarray(format=kind)[:, :size] for frame in container.decode(video=0)])

    (restored,) = restore(only="a.mp4")
    before, released, after = map(frames, (tmp_path / "in/a.mp4", tmp_path / "out/a.mp4", restored))
    covered = released.max(axis=3) < 0.1 * before.max()
    assert covered.mean() > 0.1 and np.array_equal(after[covered], before[covered])


@pytest.mark.skipif(not shutil.which("age"), reason="needs age")
def test_the_age_program_opens_a_seal(redact, tmp_path):
    redact()
    (tmp_path / "key").write_text(f"{IDENTITY}\n")
    command = ["age", "-d", "-i", tmp_path / "key", tmp_path / "out-review/seals/0-0.png.age"]
    with tarfile.open(
        fileobj=io.BytesIO(subprocess.run(command, capture_output=True, check=True).stdout)
    ) as archive:
        assert [name[:2] for name in archive.getnames()] == ["se", "0/"]


def flip(path):
    content = bytearray(path.read_bytes())
    content[-20] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda at: (at / "key.txt").write_text(str(pyrage.x25519.Identity.generate())), "does not open"),
        (lambda at: (at / "key.txt").write_text(PUBLIC), "not a private key"),
        (lambda at: flip(at / "out/2-0.png"), "was changed"),
        (lambda at: flip(at / "out-review/seals/2-0.png.age"), "damaged"),
        (lambda at: (at / "out-review/seals/2-0.png.age").write_bytes(b""), "damaged"),
        (lambda at: (at / "out-review/seals/2-0.png.age").unlink(), "has no seal"),
        (lambda at: shutil.copy(*(at / f"out-review/seals/{n}-0.png.age" for n in (1, 2))), "was changed"),
    ],
)
def test_a_wrong_key_or_a_change_writes_nothing(redact, restore, tmp_path, harm, message):
    redact()
    harm(tmp_path)
    before = set(tmp_path.iterdir())
    with pytest.raises(InputError, match=message):
        restore()
    assert set(tmp_path.iterdir()) == before


def test_later_runs_go_on_sealing_and_a_withdrawn_photo_takes_its_seal(redact, restore, tmp_path):
    redact()
    (tmp_path / "in/0-0.png").unlink()
    for folder in ("in", "out"):  # taken out of the release by hand
        (tmp_path / folder / "1-0.png").unlink()
    write_event(tmp_path / "in", [5], [0])
    redact(seal=None)
    assert sorted(path.name for path in every_file(tmp_path / "out-review/withdrawn")) == [
        "0-0.png",
        "0-0.png.age",
        "1-0.png.age",
    ]
    assert [path.name for path in restore()] == ["2-0.png", "5-0.png"]


@pytest.mark.parametrize("given", [str(IDENTITY), PUBLIC[:-1], ""], ids=["private", "cut short", "empty"])
def test_what_is_no_public_key_is_refused_and_not_repeated(redact, tmp_path, given):
    with pytest.raises(InputError, match="--seal") as refused:
        redact(seal=given)
    assert str(IDENTITY) not in str(refused.value) and not (tmp_path / "out").exists()


def test_restored_files_never_land_in_the_release_or_on_other_files(redact, restore, tmp_path):
    redact()
    for out in ("out/back", "in"):
        with pytest.raises(InputError, match="new or empty"):
            restore(out=tmp_path / out)
    with pytest.raises(InputError, match="no picture or video at"):
        restore(only=["9-0.png"])
