"""Reading what `torch.save` wrote, without running any code that it names."""

import pickle
import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch
from torch import nn

from faceaudit.data.files import opening
from faceaudit.errors import InputError
from faceaudit.models.legacy_checkpoint import MARK, read_legacy

# Plain data that training scripts save beside the weights.
_DATA = [
    "argparse.Namespace", "builtins.dict", "builtins.float", "builtins.int", "builtins.list", "builtins.range",
    "collections.defaultdict", "collections.deque", "datetime.date", "datetime.datetime", "datetime.timedelta",
    "numpy.dtype", "numpy.ndarray", "pathlib.PurePosixPath", "torch.torch_version.TorchVersion",
    "types.SimpleNamespace",
]  # fmt: skip


_ATTRIBUTE_DICTS = [
    "pytorch_lightning.utilities.parsing.AttributeDict", "lightning.fabric.utilities.data.AttributeDict",
    "lightning_fabric.utilities.data.AttributeDict",
]  # fmt: skip
_LAYER_HOMES = ("torch.nn.modules.", "torchvision.models.", "torchvision.ops.")


class _Inert:
    """Stands in for a path, whose real class can write files, and for a training callback."""

    def __init__(self, *parts: object) -> None:
        pass


def read_checkpoint(path: Path, trusted: bool) -> Any:
    with path.open("rb") as file:  # given a path, torch would go by its suffix
        if trusted:
            return torch.load(file, "cpu", weights_only=False)
        try:
            if opening(path, len(MARK)) == MARK:
                return read_legacy(file, _plain_data())
            with torch.serialization.safe_globals(_allowed()):
                return torch.load(file, "cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            named = re.search(r"GLOBAL (\S+)", str(error))
            cause = f"calls {named[1]}" if named else "this torch cannot read as plain weights"
            raise InputError(
                f"{path} is a pickle that {cause}, so loading it could run any code. Pass --trust-model if you "
                "trust its source, or save only the state_dict."
            ) from error


def _plain_data() -> dict[str, Any]:
    """By the name that a pickle has for each."""
    allowed = {name: resolve_name(name) for name in _DATA}
    for home, kind in product(("pathlib", "pathlib._local"), ("Posix", "Windows")):
        allowed[f"{home}.{kind}Path"] = _Inert
    for lightning in ("pytorch_lightning", "lightning.pytorch"):
        allowed[f"{lightning}.callbacks.model_checkpoint.ModelCheckpoint"] = _Inert
    for core, name in product(("core", "_core"), ("scalar", "_reconstruct")):
        allowed[f"numpy.{core}.multiarray.{name}"] = resolve_name(f"numpy._core.multiarray:{name}")
    return allowed | dict.fromkeys(_ATTRIBUTE_DICTS, dict)


def _allowed() -> list[Any]:
    """A fixed list, whatever the file names: plain data, and the layers of torch and torchvision."""
    allowed: list[Any] = [(kind, name) for name, kind in _plain_data().items()]
    allowed += [type(np.dtype(code)) for code in "?bBhHiIlLefdU"]
    import torchvision  # noqa: F401  (its layers must be defined to be found below)

    layers = {layer for layer in _subclasses(nn.Module) if layer.__module__.startswith(_LAYER_HOMES)}
    return [*allowed, *layers, nn.DataParallel]


def _subclasses(base: type[nn.Module]) -> Iterator[type[nn.Module]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _subclasses(kind)
