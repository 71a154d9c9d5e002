"""An InsightFace model pack: a folder of ONNX graphs, of which one is the recogniser."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from faceaudit.data.files import files_below
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note
from faceaudit.models.formats import onnx
from faceaudit.models.model import EMBEDDING_WIDTHS, Model
from faceaudit.models.options import ModelOptions


def load(path: Path, options: ModelOptions) -> Model:
    files = [file for file in files_below(path) if file.suffix == ".onnx"]
    found = []
    for file in files:
        with suppress(InputError):  # a face swapper takes two inputs
            model = onnx.load(file, options)
            outputs = model.network.session.get_outputs()
            if len(outputs) == 1 and outputs[0].shape[-1] in EMBEDDING_WIDTHS and len(outputs[0].shape) == 2:
                found.append(model)
    if len(found) != 1:
        raise InputError(
            f"Of the ONNX files in {path} ({some(file.name for file in files)}), {len(found)} give an embedding. "
            "Name the one to audit."
        )
    note(f"The recogniser in {path} is {found[0].input.name}.")
    return replace(found[0], headless=True, usual={"align": "arcface"})
