"""docs/first-gate.md, followed step by step on unaligned photos of drawn people."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from faceaudit.faces.detect import HUB_FILE
from tests import needs

GUIDE = Path(__file__).parents[1] / "docs" / "first-gate.md"


@pytest.mark.parametrize(
    "skipped", ["An embedding model", pytest.param("A classifier", marks=needs.onnx_runtime)]
)
def test_the_guide_reaches_a_verdict(cli, snapshots, tmp_path, monkeypatch, skipped):
    monkeypatch.chdir(tmp_path)
    for name in ("photos", "photos.csv", "recognizer.onnx"):
        Path(name).symlink_to(snapshots / name)
    Path("ids").symlink_to(snapshots / "enrolled")
    torch.save(load_file(snapshots / "aligned.safetensors"), "model.pt")
    shutil.copy(snapshots / "detector.onnx", HUB_FILE[1])
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda repo, **_: tmp_path)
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
