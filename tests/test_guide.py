"""The manual's commands. docs/first-gate.md is followed step by step, on unaligned photos of drawn people."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from typer.main import get_command

from faceaudit.cli.main import app
from faceaudit.data.files import fingerprint
from faceaudit.models import hub
from faceaudit.regions.faces.detect import HUB_FILE

GUIDE = Path(__file__).parents[1] / "docs" / "first-gate.md"


@pytest.mark.parametrize("skipped", ["An embedding model", "A classifier"])
@pytest.mark.slow
def test_the_guide_reaches_a_verdict(cli, snapshots, tmp_path, monkeypatch, skipped):
    monkeypatch.chdir(tmp_path)
    for name in ("photos", "photos.csv", "recognizer.onnx"):
        Path(name).symlink_to(snapshots / name)
    Path("ids").symlink_to(snapshots / "enrolled")
    torch.save(load_file(snapshots / "aligned.safetensors"), "model.pt")
    shutil.copy(snapshots / "detector.onnx", HUB_FILE[1])
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda repo, **_: tmp_path)
    monkeypatch.setitem(hub._SHA256, HUB_FILE[1], fingerprint([Path(HUB_FILE[1])]))
    # Drawn people have no gender, and a test downloads no pretrained network.
    guide = re.sub(f"### {skipped}.*?(?=###)", "", GUIDE.read_text(), flags=re.DOTALL).replace(
        "gender", "eyeglasses"
    )
    guide = guide.replace(
        "faceaudit train", "faceaudit train --arch small-cnn --epochs 15 --learning-rate 0.01"
    )
    for language, block in re.findall(r"```(\w+)\n(.*?)```", guide, re.DOTALL):
        if language == "toml":
            Path("faceaudit.toml").write_text(block)
            continue
        for line in block.splitlines():
            run = cli(*shlex.split(line)[1:])
            assert run.exit_code == 0, run.output
    assert run.stdout.split()[0] == "PASS" and "aligned" in run.stdout
    assert "model-labelled" in Path("report.html").read_text()


def documented_commands():
    for page in [GUIDE.parents[1] / "README.md", *sorted(GUIDE.parent.glob("*.md"))]:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            yield from re.findall(r"(?:^|-m |… )faceaudit (.*)", block.replace("\\\n", " "), re.MULTILINE)


def test_every_option_in_the_manuals_commands_exists():
    commands = get_command(app).commands
    lines = [shlex.split(line, comments=True) for line in documented_commands()]
    assert len(lines) > 30
    for name, *words in lines:
        known = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= known, name
