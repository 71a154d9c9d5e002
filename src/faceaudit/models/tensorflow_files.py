"""Keras and TensorFlow files, which are not read, and how each becomes ONNX."""

import zipfile
from pathlib import Path

from faceaudit.data.files import opening
from faceaudit.errors import InputError

_CONVERT = "`python -m tf2onnx.convert {} --output model.onnx`"


def refuse_tensorflow(path: Path) -> None:
    if found := _recognise(path):
        raise InputError(
            f"{path} is {found[0]}. Where TensorFlow and tf2onnx are installed, convert it with {found[1]}, and give "
            "model.onnx."
        )


def _recognise(path: Path) -> tuple[str, str] | None:
    """What it is, and the command that converts it."""
    if path.is_dir():
        # Folders from the hub often hold a model in several formats.
        if any(any(path.glob(other)) for other in ("*.safetensors", "*.bin", "**/*.onnx")):
            return None
        if saved := [*path.glob("saved_model.pb*"), *path.glob("*/saved_model.pb*")]:
            return _recognise(saved[0])
        return _keras(path) if (path / "model.weights.h5").is_file() else None
    if not path.is_file():
        return None
    head = opening(path)
    if path.name in ("saved_model.pb", "saved_model.pbtxt"):  # it starts as an ONNX file does
        return "a TensorFlow SavedModel", _CONVERT.format(f"--saved-model {path.parent}")
    if head[4:8] == b"TFL3":
        return "a TensorFlow Lite model", _CONVERT.format(f"--tflite {path}")
    if head.startswith(b"\n") and path.suffix == ".pb":
        return "a frozen TensorFlow graph", _CONVERT.format(
            f"--graphdef {path} --inputs NAME:0 --outputs NAME:0"
        )
    if head.startswith(b"\x89HDF"):
        return _keras(
            path, " (for bare weights, build the model and call `load_weights` in place of `load_model`)"
        )
    if head.startswith(b"PK") and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if any(name.startswith("model.weights.") for name in archive.namelist()):
                return _keras(path)
    return None


def _keras(path: Path, remark: str = "") -> tuple[str, str]:
    """By way of a SavedModel, since tf2onnx's own `--keras` fails on the models of Keras 3."""
    export = (
        f"""`keras.models.load_model("{path.as_posix()}", compile=False).export("saved")` in Python{remark}"""
    )
    return "a Keras model", f"{export}, then {_CONVERT.format('--saved-model saved')}"
