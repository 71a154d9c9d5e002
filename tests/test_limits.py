"""Past a limit, input is refused from its header, by a process that has neither the time nor the memory for it."""

import json
import subprocess
import sys
import zipfile

import pytest

from faceaudit.data.pictures import picture_shape
from tests.attack_sets.samples import BLUE, RED, paint

CAPPED = """
import resource
from faceaudit.cli.main import main
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
main()
"""


def hollow(path, start, size):
    """A file that takes no room on the disk."""
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def overstated(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data.npy", "x")
        archive.infolist()[0].file_size = 2**36


def model_folder(path):
    hollow(path / "model.safetensors", b"\0" * 8 + b"{", 2**36)
    (path / "config.json").write_text(json.dumps({"architecture": "resnet18"}))


def picture(path):
    hollow(path / "a.pgm", b"P5 17000 16000 255\n", 2**29)


INFER = "infer --attack-set gender"


@pytest.mark.skipif(sys.platform != "linux", reason="needs sparse files and Linux's limits")
@pytest.mark.parametrize(
    ("make", "command", "limit"),
    [
        (picture, "redact-test --released big", "256 megapixels"),
        (lambda path: hollow(path, b"class,gender\n", 2**33), f"{INFER} --model m --labels big", "512 MB"),
        (lambda path: hollow(path, b"{", 2**33), "report big", "512 MB"),
        (lambda path: hollow(path, b"\x80", 2**36), f"{INFER} --model big", "32 GB"),
        (overstated, f"{INFER} --model big", "32 GB"),
        (overstated, f"{INFER} --outputs big", "32 GB"),
        (model_folder, f"{INFER} --model big", "32 GB"),
    ],
)
def test_it_is_refused_within_the_caps(tmp_path, make, command, limit):
    paint(tmp_path / "gender/female/a.png", RED)
    paint(tmp_path / "gender/male/a.png", BLUE)
    make(tmp_path / "big")
    run = subprocess.run(
        [sys.executable, "-c", CAPPED, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, limit in run.stderr) == (2, True), run.stderr


@pytest.mark.filterwarnings("error")
def test_the_largest_photos_of_a_phone_are_within_the_limit(tmp_path):
    (tmp_path / "a.pgm").write_bytes(b"P5 16320 12240 255\n")
    assert picture_shape(tmp_path / "a.pgm") == (12240, 16320)
