"""What `torch.save` writes: state dicts, training checkpoints and pickled modules."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from faceaudit.errors import InputError, some
from faceaudit.models.class_head import head_within, read_head, shards_of
from faceaudit.models.heads import ends_in_embedding, unwrapped
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.models.unpickling import read_checkpoint
from faceaudit.models.weights import model_from_weights
from faceaudit.results.result import Input

# Where checkpoints keep the network, most usual first.
_NESTS = ("state_dict", "model_state_dict", "model", "model_state", "net", "network", "module", "weights")


def load(path: Path, options: ModelOptions) -> Model:
    saved = read_checkpoint(path, options.trust_model)
    model = _model(_network_in(saved, path), path, options)
    head = head_within(saved)
    if head and len(shards := shards_of(path)) > 1:
        head = read_head(shards, options.trust_model)
        model = replace(model, input=Input.of("model", path, shards))
    return replace(model, head=head) if head else model


def _model(found: nn.Module | Mapping[str, Tensor], path: Path, options: ModelOptions) -> Model:
    if isinstance(found, nn.Module) and not options.arch:
        network = unwrapped(found).float().eval()
        known = type(network).__name__ if type(network).__module__.startswith("torchvision.") else None
        heads = (getattr(network, name, None) for name in ("fc", "classifier", "heads"))
        emptied = any(isinstance(head, nn.Identity) for head in heads)
        headless = ends_in_embedding(network) or bool(known and emptied)
        return Model(network, Input.of("model", path), "pickled module", known, headless=headless)
    weights = found.state_dict() if isinstance(found, nn.Module) else found
    return model_from_weights(weights, path, "checkpoint", options)


def _network_in(saved: Any, path: Path) -> nn.Module | Mapping[str, Tensor]:
    if isinstance(saved, nn.Module):
        return saved
    if not isinstance(saved, Mapping) or not saved:
        raise InputError(f"{path} holds no network. Save the model's state_dict.")
    tensors = {name: x for name, x in saved.items() if isinstance(name, str) and isinstance(x, Tensor)}
    if len(tensors) == len(saved):
        return tensors
    inner = {}
    for name, entry in saved.items():
        if isinstance(entry, Mapping | nn.Module) and not re.search("optim|sched|rng|scaler", str(name)):
            with suppress(InputError):
                inner[name] = _network_in(entry, path)
    inner = {name: x for name, x in inner.items() if not head_within({name: x})}
    usual = next((name for name in _NESTS if name in inner), None)
    if usual or len(inner) == 1:
        return inner[usual or next(iter(inner))]
    if inner:
        raise InputError(f"{path} holds several networks ({some(inner)}). Save the one to audit by itself.")
    if any("." in name for name in tensors):
        return tensors
    raise InputError(f"{path} holds no network, only {some(saved)}. Save the model's state_dict.")
