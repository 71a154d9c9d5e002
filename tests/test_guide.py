"""docs/first-gate.md, followed step by step on drawn people."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file

from faceaudit.data.output import write_table
from faceaudit.workflows.synthetic import draw, invent_people

GUIDE = Path(__file__).parents[1] / "docs" / "first-gate.md"


def test_the_guide_reaches_a_verdict(cli, world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(world / "ids-test", "ids")
    torch.save(load_file(world / "target.safetensors"), "model.pt")
    Path("photos").mkdir()
    strangers = invent_people(400, np.random.default_rng(7))
    for index, person in enumerate(strangers):
        Image.fromarray(draw(person, index)).save(f"photos/{index}.png", compress_level=0)
    write_table(
        Path("photos.csv"),
        ["file", "eyeglasses"],
        [(f"{i}.png", p.eyeglasses) for i, p in enumerate(strangers)],
    )
    # Drawn people have no gender, and a test downloads no pretrained network.
    guide = GUIDE.read_text().replace("gender", "eyeglasses")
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
    assert run.stdout.split()[0] == "PASS"
    assert "model-labelled" in Path("report.html").read_text()
