"""Running an ONNX graph on a GPU as a torch module, for the build of ONNX Runtime that has no CUDA."""

from typing import Any, Self

import numpy as np
import torch

from faceaudit.engine.onnx_backend import OnnxBackend
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import TorchBackend
from faceaudit.models.model import Model, Preprocessing
from faceaudit.models.onnx_module import as_torch


class OnnxTorchBackend(TorchBackend):
    def __init__(self, model: Model, module: Model, runtime: Runtime) -> None:
        super().__init__(module, runtime)
        self._graph = OnnxBackend(model, Runtime("cpu"))

    @classmethod
    def of(cls, model: Model, runtime: Runtime) -> Self | None:
        """None if torch has no GPU, or no module gives all that the graph does."""
        if not torch.cuda.is_available() or len(model.network.session.get_outputs()) > 1:
            return None
        module = as_torch(model)
        return None if module.is_onnx else cls(model, module, runtime)

    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> Any:
        """From the graph itself, which knows its output's name and shape."""
        return self._graph.returned(pixels, preprocessing)
