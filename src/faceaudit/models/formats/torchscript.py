"""TorchScript archives. They hold code."""

from pathlib import Path

import torch

from faceaudit.errors import InputError
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Input


def load(path: Path, options: ModelOptions) -> Model:
    if not hasattr(torch.jit, "load"):
        raise InputError(
            f"{path} is TorchScript, which torch {torch.__version__} no longer reads. Install torch 2.14, or save "
            "the model's state_dict, an ONNX graph or a torch.export program."
        )
    with path.open("rb") as file:
        return Model(torch.jit.load(file, "cpu").float().eval(), Input.of("model", path), "torchscript")
