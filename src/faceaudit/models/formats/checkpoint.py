"""What `torch.save` writes: state dicts, training checkpoints and pickled modules."""

import pickle
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from faceaudit.errors import InputError, some
from faceaudit.models.heads import ends_in_embedding, unwrapped
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.models.weights import model_from_weights
from faceaudit.results.result import Input

# Plain data that training scripts save beside the weights.
_DATA = [
    "argparse.Namespace", "builtins.dict", "builtins.float", "builtins.int", "builtins.list", "builtins.range",
    "collections.defaultdict", "collections.deque", "datetime.date", "datetime.datetime", "datetime.timedelta",
    "numpy.dtype", "numpy.ndarray", "pathlib.PurePosixPath", "torch.torch_version.TorchVersion",
    "types.SimpleNamespace",
]  # fmt: skip
_LAYER_HOMES = ("torch.nn.modules.", "torchvision.models.", "torchvision.ops.")
# Where checkpoints keep the network, most usual first.
_NESTS = ("state_dict", "model_state_dict", "model", "model_state", "net", "network", "module", "weights")


class _Inert:
    """Stands in for a path, whose real class can write files."""

    def __init__(self, *parts: object) -> None:
        pass


def load(path: Path, options: ModelOptions) -> Model:
    found = _network_in(read_checkpoint(path, options.trust_model), path)
    if isinstance(found, nn.Module) and not options.arch:
        network = unwrapped(found).float().eval()
        known = type(network).__name__ if type(network).__module__.startswith("torchvision.") else None
        emptied = any(
            isinstance(getattr(network, name, 0), nn.Identity) for name in ("fc", "classifier", "heads")
        )
        return Model(
            network, Input.of("model", path), "pickled module", known,
            headless=ends_in_embedding(network) or bool(known and emptied),
        )  # fmt: skip
    return model_from_weights(
        found.state_dict() if isinstance(found, nn.Module) else found, path, "checkpoint", options
    )


def read_checkpoint(path: Path, trusted: bool) -> Any:
    with path.open("rb") as file:  # given a path, torch would go by its suffix
        if trusted:
            return torch.load(file, "cpu", weights_only=False)
        try:
            with torch.serialization.safe_globals(_allowed()):
                return torch.load(file, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            named = re.search(r"GLOBAL (\S+)", str(error))
            cause = f"calls {named[1]}" if named else "this torch cannot read as plain weights"
            raise InputError(
                f"{path} is a pickle that {cause}, so loading it could run any code. Pass --trust-model if you "
                "trust its source, or save only the state_dict, with torch 1.6 or later."
            ) from error


def _allowed() -> list[Any]:
    """A fixed list, whatever the file names: plain data, and the layers of torch and torchvision."""
    allowed: list[Any] = [(resolve_name(name), name) for name in _DATA]
    allowed += [
        (_Inert, f"pathlib{home}.{kind}Path") for home in ("", "._local") for kind in ("Posix", "Windows")
    ]
    allowed += [type(np.dtype(code)) for code in "?bBhHiIlLefdU"]
    for name in ("scalar", "_reconstruct"):
        function = resolve_name(f"numpy._core.multiarray:{name}")
        allowed += [(function, f"numpy.{core}.multiarray.{name}") for core in ("core", "_core")]
    import torchvision  # noqa: F401  (its layers must be defined to be found below)

    layers = {layer for layer in _subclasses(nn.Module) if layer.__module__.startswith(_LAYER_HOMES)}
    return [*allowed, *layers, nn.DataParallel]


def _subclasses(base: type[nn.Module]) -> Iterator[type[nn.Module]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _subclasses(kind)


def _network_in(saved: Any, path: Path) -> nn.Module | Mapping[str, Tensor]:
    if isinstance(saved, nn.Module):
        return saved
    if not isinstance(saved, Mapping) or not saved:
        raise InputError(f"{path} holds no network. Save the model's state_dict.")
    tensors = {
        name: entry for name, entry in saved.items() if isinstance(name, str) and isinstance(entry, Tensor)
    }
    if len(tensors) == len(saved):
        return tensors
    inner = {}
    for name, entry in saved.items():
        if isinstance(entry, Mapping | nn.Module) and not re.search("optim|sched|rng|scaler", str(name)):
            with suppress(InputError):
                inner[name] = _network_in(entry, path)
    usual = next((name for name in _NESTS if name in inner), None)
    if usual or len(inner) == 1:
        return inner[usual or next(iter(inner))]
    if inner:
        raise InputError(f"{path} holds several networks ({some(inner)}). Save the one to audit by itself.")
    if any("." in name for name in tensors):
        return tensors
    raise InputError(f"{path} holds no network, only {some(saved)}. Save the model's state_dict.")
