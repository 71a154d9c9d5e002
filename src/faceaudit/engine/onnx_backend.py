"""Running an ONNX graph. ONNX Runtime does its own folding and layout."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
import onnxruntime

from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import local_rank
from faceaudit.execution.threads import MOST_STREAMS, cores
from faceaudit.models.formats.onnx import OnnxNetwork
from faceaudit.models.model import Model, Preprocessing

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class OnnxBackend:
    reduced = False

    def __init__(self, model: Model, runtime: Runtime) -> None:
        network: OnnxNetwork = model.network
        self.model, self.network = model, network
        self.precision = "float16" if network.dtype is np.float16 else "float32"
        kind, _, index = runtime.device.partition(":")
        if kind in ("auto", "cuda") and _CUDA in onnxruntime.get_available_providers():
            network.session.set_providers([(_CUDA, {"device_id": int(index or local_rank())}), _CPU])
        # A provider that cannot start, for want of a driver, is dropped with no error.
        self.device = "cuda" if _CUDA in network.session.get_providers() else "cpu"
        self.streams = min(cores(), MOST_STREAMS) if self.device == "cpu" else 1
        if kind not in ("auto", self.device):
            raise InputError(
                f"This ONNX Runtime cannot use `{kind}`. Install onnxruntime-gpu, or use --device cpu."
            )

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        network = self.network
        ordered = pixels[..., ::-1] if preprocessing.bgr else pixels
        mean, std = (np.array(triple, np.float32) * 255 for triple in (preprocessing.mean, preprocessing.std))
        inputs = (ordered - mean) / std
        if network.grey:
            inputs = inputs @ np.array([[0.299], [0.587], [0.114]], np.float32)
        if network.dtype is np.uint8:
            if mean.any() or not np.allclose(
                std, 1, atol=0.01
            ):  # they would wrap around, or round to nothing
                raise ValueError("it takes whole pixels from 0 to 255")
            inputs = np.rint(inputs).clip(0, 255)
        inputs = inputs if network.channels_last else inputs.transpose(0, 3, 1, 2)
        outputs = network.session.run(None, {network.input.name: np.ascontiguousarray(inputs, network.dtype)})
        names = [output.name for output in network.session.get_outputs()]
        return np.asarray(main_output(dict(zip(names, outputs, strict=True)), self.model), np.float32)
