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
PAGES = [GUIDE.parents[1] / "README.md", *sorted(GUIDE.parent.glob("*.md"))]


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
    for page in PAGES:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL):
            lines = block.replace("\\\n", " ").replace(" || ", "\n")
            yield from re.findall(r"(?:^| )faceaudit (.*)", lines, re.MULTILINE)


def test_every_command_is_in_the_manual_and_parses_as_written():
    commands = get_command(app).commands
    lines = [shlex.split(line) for line in documented_commands()]
    assert {name for name, *_ in lines} == set(commands)
    for name, *words in lines:
        commands[name].make_context(name, words)


def test_every_link_leads_to_a_file_and_a_heading():
    for page in [*PAGES, GUIDE.parents[1] / "CHANGELOG.md"]:
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / (name or page.name)
            assert linked.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.MULTILINE)
                known = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in known, (page.name, name, anchor)
