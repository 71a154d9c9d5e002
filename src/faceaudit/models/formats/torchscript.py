"""TorchScript archives. They hold code."""

from pathlib import Path

import torch

from faceaudit.models.model import Model, ModelOptions
from faceaudit.results.result import Input


def load(path: Path, options: ModelOptions) -> Model:
    with path.open("rb") as file:
        return Model(torch.jit.load(file, "cpu").float().eval(), Input.of("model", path), "torchscript")
