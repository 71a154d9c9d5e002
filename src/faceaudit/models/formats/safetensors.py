"""Safetensors files, and the description that faceaudit's own carry."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch
from pydantic import BaseModel, JsonValue
from safetensors import safe_open
from safetensors.torch import save
from torch import nn

from faceaudit.data.output import atomic
from faceaudit.errors import InputError
from faceaudit.models.model import Model, Preprocessing, is_factory
from faceaudit.models.options import ModelOptions
from faceaudit.models.repaired import RepairLayer
from faceaudit.models.transport import Transport
from faceaudit.models.weights import model_from_weights
from faceaudit.results.record import Record

FORMAT_VERSION = 1
_KEY, _REPAIR = "faceaudit", "faceaudit_repair."


class _Versioned(BaseModel):
    format_version: int


class Description(Record):
    format_version: int = FORMAT_VERSION
    architecture: str
    preprocessing: Preprocessing
    class_names: list[str]
    training: dict[str, JsonValue] = {}


def save_model(
    network: nn.Module,
    path: Path,
    architecture: str,
    preprocessing: Preprocessing,
    class_names: Sequence[str],
    training: dict[str, JsonValue] | None = None,
    repair: Transport | None = None,
) -> None:
    """Write a file that `infer` and `filter` can use with no further option."""
    description = Description(
        architecture=architecture,
        preprocessing=preprocessing,
        class_names=list(class_names),
        training=training or {},
    )
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    tensors |= {_REPAIR + name: torch.tensor(weight).contiguous() for name, weight in (repair or {}).items()}
    with atomic(path) as draft:
        draft.write_bytes(save(tensors, {_KEY: description.model_dump_json()}))


def load(path: Path, options: ModelOptions) -> Model:
    with safe_open(path, "pt") as file:
        stored = (file.metadata() or {}).get(_KEY)
        weights = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    if stored is None:
        return model_from_weights(weights, path, "safetensors", options)
    if _Versioned.model_validate_json(stored).format_version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer faceaudit. Upgrade faceaudit.")
    description = Description.model_validate_json(stored)
    if is_factory(description.architecture):
        raise InputError(
            f"{path} names Python code as its architecture, which faceaudit never writes. Do not use it."
        )
    options = replace(options, arch=options.arch or description.architecture)
    added = [name for name in weights if name.startswith(_REPAIR)]
    repair = {name.removeprefix(_REPAIR): weights.pop(name) for name in added}
    model = model_from_weights(weights, path, "safetensors", options)
    if repair:  # its last linear layer is no class head, so it goes by no architecture's name
        network = nn.Sequential(model.network, RepairLayer(repair)).eval()
        model = replace(model, network=network, architecture=None, headless=not description.class_names)
    known = asdict(description.preprocessing)
    return replace(model, known=known, class_names=description.class_names or None)
