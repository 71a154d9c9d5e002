"""Any model, recognised by its content, becomes a `Model`."""

import os
import zipfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.files import opening
from faceaudit.errors import InputError, first_line
from faceaudit.models.cvlface import with_cvlface_order
from faceaudit.models.hub import hub_folder, is_hub_id
from faceaudit.models.model import Model, check_size, is_factory, is_served
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.models.tensorflow_files import refuse_tensorflow
from faceaudit.options import PathLike
from faceaudit.results.result import Input

# Each format's module in `formats` has `load(source, options) -> Model`. Only the one needed is imported.
_RUNS_CODE = {"exported": "a torch.export program", "factory": "Python code"}


def load_model(source: ModelSource, options: ModelOptions, *, features: bool = False) -> Model:
    """Load a file, a folder, a hub id or a live object. `features` drops a class head, where there is one."""
    options.stated()  # a slip in an option is told before a long download
    model = _load(os.fspath(source), options) if isinstance(source, str | os.PathLike) else _live(source)
    model = with_options(model, options)
    return as_embedder(model) if features else model


def with_options(model: Model, options: ModelOptions) -> Model:
    """What the user states replaces the metadata, unless a graph cannot take it."""
    stated, source = options.stated(), model.input.name
    fixed = model.known.get("size") if model.is_graph else None
    if fixed and stated.get("size", fixed) != fixed:
        raise InputError(f"{source} takes only {fixed[1]}×{fixed[0]} pixels. Drop --size.")
    whole = model.is_graph and model.network.input.takes_whole_pixels
    scale = [name for name in ("mean", "std") if name in stated and whole]
    if not all(np.allclose(stated[name], model.known[name], rtol=0.01) for name in scale):
        black = model.network.input.black
        raise InputError(
            f"{source} takes whole pixels from {black} to {black + 255}, and scales them itself. Drop --mean and --std."
        )
    return replace(model, known=model.known | stated)


def as_embedder(model: Model, width: int | None = None) -> Model:
    """The model without its class head, where it has one. `width` is that of the embeddings, if it is known."""
    if not model.headless and hasattr(model.network, "named_modules"):
        from faceaudit.models.heads import without_head

        model = without_head(model, width)
    return replace(model, headless=True)


def _live(network: object) -> Model:
    if not callable(network):
        raise InputError(f"A model is a path, a hub id or a callable, not {type(network).__name__}.")
    name = getattr(network, "__name__", type(network).__name__)
    return Model(network, Input(role="model", name=name, sha256=None, files=0), "live")


def _load(name: str, options: ModelOptions) -> Model:
    if is_served(name):
        raise InputError("This command cannot use a served model. Give the model's file.")
    hub_id = is_hub_id(name)
    path = hub_folder(name, "Check the path or the id.") if hub_id else Path(name)
    refuse_tensorflow(path)
    kind = _recognise(path)
    if kind in _RUNS_CODE and not options.trust_model:
        raise InputError(
            f"{name} is {_RUNS_CODE[kind]}, which can run any code when it is loaded. Pass --trust-model "
            "if you trust its source, or save the model as safetensors or ONNX."
        )
    try:
        model: Model = import_module(f"faceaudit.models.formats.{kind}").load(path, options)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own for a damaged file
        raise InputError(
            f"{name} did not load ({first_line(error)}). If it is cut short or damaged, copy or save it again."
        ) from error
    model = with_cvlface_order(model, path)
    return replace(model, input=model.input.model_copy(update={"name": name})) if hub_id else model


def _recognise(path: Path) -> str:
    if path.is_dir():
        return "pack" if not (path / "config.json").exists() and any(path.rglob("*.onnx")) else "folder"
    if not path.exists() and is_factory(str(path)):
        return "factory"
    head = opening(path)
    check_size(path, [path])
    if head[8:9] == b"{":
        return "safetensors"
    if head.startswith(b"PK"):
        return _recognise_archive(path)
    if head.startswith(b"\x80"):
        return "checkpoint"
    if head.startswith(b"\x08"):
        return "onnx"
    raise InputError(
        f"{path} is not a PyTorch, safetensors or ONNX model. Export the model to ONNX, or record its "
        "outputs and give them with --outputs."
    )


def _recognise_archive(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        names = {Path(name).name for name in archive.namelist()}
    if any(name.endswith(".onnx") for name in names):
        raise InputError(f"{path} is an archive of ONNX models. Unpack it, and give the folder.")
    if "archive_format" in names or "serialized_exported_program.json" in names:
        return "exported"
    if "constants.pkl" in names:
        raise InputError(
            f"{path} is TorchScript, which torch no longer reads. Save the model's state_dict, an ONNX graph or a "
            "torch.export program."
        )
    return "checkpoint"


def load(path: PathLike) -> Any:
    """The `nn.Module` in a safetensors file from `train` or `repair`, ready to run or to export to ONNX."""
    model = load_model(path, ModelOptions())
    if model.is_onnx:
        raise InputError(f"{path} is an ONNX graph. Run it with ONNX Runtime.")
    return model.network
