"""ONNX Runtime's builds for CPU and GPU. They are two packages that write the same files, so only one may be there."""

from importlib.metadata import distributions

import onnxruntime

from faceaudit.errors import InputError

CUDA = "CUDAExecutionProvider"
_BUILDS = ("onnxruntime", "onnxruntime-gpu")
_REMOVE = f"`pip uninstall -y {' '.join(_BUILDS)}`"
_REMEDY = f"Run {_REMOVE}, and then `pip install onnxruntime-gpu`."


def builds_clash() -> bool:
    return all(any(True for _ in distributions(name=name)) for name in _BUILDS)


def why_no_cuda() -> str:
    if builds_clash():
        return (
            f"onnxruntime and onnxruntime-gpu are both installed, and overwrite each other's files. {_REMEDY}"
        )
    if CUDA in onnxruntime.get_available_providers():
        return "ONNX Runtime could not start CUDA. Check that its build fits the driver."
    return f"This build of ONNX Runtime has no CUDA. {_REMEDY}"


def check_build() -> None:
    """Removing one of the two takes the shared files along, and leaves a package that imports but is empty."""
    if not hasattr(onnxruntime, "InferenceSession"):
        raise InputError(
            f"ONNX Runtime has lost its files. Run {_REMOVE}, and then install one of the two again."
        )
