"""CVLface's models have AdaFace's or InsightFace's layers, but take RGB unless their settings say otherwise."""

import re
from dataclasses import replace
from pathlib import Path

from faceaudit.data.files import opening
from faceaudit.models.model import Model

_SETTINGS = ("config.json", "model.yaml", "config.yaml", "pretrained_model/model.yaml")
_ORDER = re.compile(rb"""\bcolor_space["']?\s*:\s*["']?(RGB|BGR)""")
# It keeps the backbone under `net`. Checkpoints and safetensors both list their weights' names first.
_WEIGHT = re.compile(rb"(?<!\w)net\.(input_layer\.0|conv1)\.weight")
_NAMES_BYTES = 2**20


def with_cvlface_order(model: Model, path: Path) -> Model:
    """`path` is the file or folder that the model came from. Anyone else's model stays as it is."""
    if model.architecture not in ("adaface-ir", "cvlface-ir", "iresnet"):
        return model
    if path.is_file() and not _WEIGHT.search(opening(path, _NAMES_BYTES)):
        return model
    if model.inferred and model.architecture == "adaface-ir":
        model = replace(model, architecture="cvlface-ir", usual=model.usual | {"bgr": False})
    folder = path if path.is_dir() else path.parent
    for file in (folder / name for name in _SETTINGS):
        if file.is_file() and (order := _ORDER.search(file.read_bytes())):
            return replace(model, usual=model.usual | {"bgr": order[1] == b"BGR"})
    return model
