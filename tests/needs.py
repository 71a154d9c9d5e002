"""Marks for what only some of the supported versions can do."""

import io
import pickle
from contextlib import suppress
from importlib.util import find_spec

import cv2
import pytest
import torch


def _reads_legacy_weights():
    saved = io.BytesIO()
    torch.save({}, saved, _use_new_zipfile_serialization=False)
    with suppress(pickle.UnpicklingError):
        return torch.load(io.BytesIO(saved.getvalue()), weights_only=True) == {}


onnx_runtime = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs ONNX Runtime")
opencv_5 = pytest.mark.skipif(cv2.__version__ < "5", reason="needs OpenCV 5")
torchscript = pytest.mark.skipif(not hasattr(torch.jit, "load"), reason="this torch has no TorchScript")
legacy_weights = pytest.mark.skipif(
    not _reads_legacy_weights(), reason="this torch reads them only when trusted"
)
