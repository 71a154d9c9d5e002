"""From named tensors to a network that holds every one of them, and nothing else."""

import re
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import torch
from torch import Tensor, nn

from faceaudit.errors import InputError, first_line, some
from faceaudit.models.architectures import FAMILIES, Builder, builder, run_factory
from faceaudit.models.backbones.table import BACKBONES
from faceaudit.models.class_head import as_head
from faceaudit.models.heads import ends_in_embedding, head_name
from faceaudit.models.model import Model, is_factory
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Input

type Weights = dict[str, Tensor]

_NAME_IT = (
    "Name it with --arch (a torchvision or timm name, or file.py:factory with --trust-model), or export the model "
    "to ONNX."
)
_WRAPPERS = {"module", "_orig_mod"}
# Saved with a network, but no part of what it computes.
_BYSTANDERS = re.compile(
    r"(criterion|loss\w*)\.(pos_)?weight|n_averaged|.*num_batches_tracked|(.*\.)?total_(ops|params)"
)


def model_from_weights(
    weights: Mapping[str, Tensor], path: Path, kind: str, options: ModelOptions, build: Builder | None = None
) -> Model:
    """The network that `build` or `options.arch` makes, or else the first common one that the weights fit."""
    weights = _pruned(weights)
    state = {plain: weights[name] for plain, name in _plain_names(weights).items()}
    if not state:
        raise InputError(f"{path} holds no weights. Save the model's state_dict.")
    if face := _face_backbone(state, path, kind, options.arch):
        return face
    if options.arch and is_factory(options.arch):
        network = run_factory(options.arch, options.trust_model)
        if not isinstance(network, nn.Module):
            raise InputError(f"{options.arch} must return a torch.nn.Module to take the weights of {path}.")
        if misfits := _misfits(network, state):
            raise InputError(f"{path} does not fit {options.arch}: {some(misfits, 3)}. Check the factory.")
        headless = ends_in_embedding(network)
        return Model(_filled(network, state), Input.of("model", path), kind, headless=headless)
    closest: tuple[str, list[str]] | None = None
    for name in [options.arch] if options.arch else _candidates(state):
        network, headless = _sized(build or builder(name), state)
        misfits = _misfits(network, state)
        if not misfits:
            source = Input.of("model", path)
            return Model(_filled(network, state), source, kind, name, not options.arch, headless=headless)
        closest = min(closest or (name, misfits), (name, misfits), key=lambda tried: len(tried[1]))
    cause = f"against {closest[0]}, {some(closest[1], 3)}" if closest else f"they start {some(state, 3)}"
    raise InputError(
        f"The weights in {path} fit {'no architecture that was tried' if closest else 'no known architecture'} "
        f"({cause}). {_NAME_IT}"
    )


def _face_backbone(state: Weights, path: Path, kind: str, arch: str | None) -> Model | None:
    """Whatever lies beside the backbone must be a class head."""
    for name, backbone in BACKBONES.items():
        marked = [found for key in state if (found := re.fullmatch(rf"(|.*\.){backbone.marker}", key))]
        if arch not in (None, name) or not (marked or arch):
            continue
        prefix = marked[0][1] if marked else ""
        inside = {key.removeprefix(prefix): x for key, x in state.items() if key.startswith(prefix)}
        try:
            with torch.device("meta"):
                network = backbone.build(inside)
        except (KeyError, ValueError, ZeroDivisionError) as error:
            raise InputError(f"{path} does not fit {name} ({first_line(error)}). {_NAME_IT}") from error
        own = network.state_dict()
        head = as_head({key: x for key, x in state.items() if key.removeprefix(prefix) not in own})
        inside = {key: x for key, x in inside.items() if key in own} if head else inside
        outside = [f"{key} is left over" for key in state if not head and not key.startswith(prefix)]
        if misfits := [*_misfits(network, inside), *outside]:
            raise InputError(f"{path} does not fit {name}: {some(misfits, 3)}. {_NAME_IT}")
        return Model(
            _filled(network, inside),
            Input.of("model", path),
            kind,
            name,
            not arch,
            {"size": backbone.size(inside)},
            usual={"align": "arcface", **backbone.usual},
            headless=True,
            head=head,
        )
    return None


def _pruned(weights: Mapping[str, Tensor]) -> Weights:
    """With each of `torch.nn.utils.prune`'s masks applied to its weight."""
    merged = dict(weights)
    for name in (name.removesuffix("_orig") for name in weights if name.endswith("_orig")):
        if f"{name}_mask" in merged:
            merged[name] = merged.pop(f"{name}_orig") * merged.pop(f"{name}_mask")
    return merged


def _plain_names(weights: Mapping[str, Tensor]) -> dict[str, str]:
    """Each name without the prefixes that wrappers add, mapped to the name as it is."""
    parts = {
        name: [part for part in name.split(".") if part not in _WRAPPERS]
        for name in weights
        if not _BYSTANDERS.fullmatch(name)
    }
    levels = zip(*(path[:-1] for path in parts.values()), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    plain = {".".join(path[shared:]): name for name, path in parts.items()}
    return plain if len(plain) == len(parts) else {name: name for name in parts}


def _candidates(state: Weights) -> list[str]:
    return [name for marker, names in FAMILIES.items() if marker in state for name in names.split()]


def _sized(build: Builder, state: Weights) -> tuple[nn.Module, bool]:
    """The network with a head of the weights' size, and whether that is none at all."""
    try:
        with torch.device("meta"):  # random weights take longer to draw than real ones to read
            network = build()
        if {name for name, _ in network.named_buffers()} - set(network.state_dict()):
            network = build()  # it computes buffers that no file holds
    except RuntimeError, NotImplementedError:
        network = build()
    name = head_name(network)
    if name is None:
        return network, not any(isinstance(layer, nn.Conv2d) for layer in list(network.modules())[-4:])
    found = [key.removesuffix(".weight") for key in state if re.fullmatch(rf"{name}(\.\d+)?\.weight", key)]
    if not found:
        network.set_submodule(name, nn.Identity())
    elif len(found) == 1 and state[f"{found[0]}.weight"].ndim == 2:
        inputs = network.get_parameter(f"{name}.weight").shape[1]
        head = nn.Linear(inputs, len(state[f"{found[0]}.weight"]), f"{found[0]}.bias" in state, device="meta")
        # `fc.1.weight` is the usual Sequential(Dropout, Linear).
        before = [nn.Identity() for _ in range(int(found[0].removeprefix(name)[1:] or 0))]
        network.set_submodule(name, head if found[0] == name else nn.Sequential(*before, head))
    return network, not found


def _misfits(network: nn.Module, state: Weights) -> list[str]:
    own = network.state_dict()
    shapes = {plain: own[name].shape for plain, name in _plain_names(own).items()}
    reshaped = [name for name in shapes if name in state and state[name].shape != shapes[name]]
    return [
        *(f"{name} is missing" for name in shapes if name not in state),
        *(f"{name} is left over" for name in state if name not in shapes),
        *(f"{name} has another shape" for name in reshaped),
    ]


def _filled(network: nn.Module, state: Weights) -> nn.Module:
    own = network.state_dict()
    full = {name: torch.zeros_like(own[name], device="cpu") for name in own if _BYSTANDERS.fullmatch(name)}
    full |= {name: state[plain].to(own[name].dtype) for plain, name in _plain_names(own).items()}
    network.load_state_dict(full, strict=True, assign=True)
    return network.eval()
