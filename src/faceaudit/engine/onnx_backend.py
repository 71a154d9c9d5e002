"""Running an ONNX graph. ONNX Runtime does its own folding and layout."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np
import onnxruntime

from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import local_rank
from faceaudit.execution.progress import note
from faceaudit.execution.threads import MOST_STREAMS, cores
from faceaudit.models.formats.onnx import OnnxNetwork
from faceaudit.models.model import Model, Preprocessing

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class OnnxBackend:
    reduced = False

    def __init__(self, model: Model, runtime: Runtime) -> None:
        network: OnnxNetwork = model.network
        self.model, self.network = model, network
        self.precision = "float16" if network.input.dtype is np.float16 else "float32"
        kind, _, index = runtime.device.partition(":")
        if offered := kind in ("auto", "cuda") and _CUDA in onnxruntime.get_available_providers():
            onnxruntime.preload_dlls()  # it does not find the CUDA libraries that pip installed with torch
            network.session.set_providers([(_CUDA, {"device_id": int(index or local_rank())}), _CPU])
        # A provider that cannot start, for want of a driver, is dropped with no error.
        self.device = "cuda" if _CUDA in network.session.get_providers() else "cpu"
        self.streams = min(cores(), MOST_STREAMS) if self.device == "cpu" else 1
        if offered and kind == "auto" and self.device == "cpu":
            note(
                "Using the CPU, since ONNX Runtime could not start CUDA. Check that its build fits the driver."
            )
        if kind not in ("auto", self.device):
            raise InputError(
                f"This ONNX Runtime cannot use `{kind}`. Install onnxruntime-gpu, or use --device cpu."
            )

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        network = self.network
        outputs = network.session.run(None, {network.input.name: network.input.tensor(pixels, preprocessing)})
        names = [output.name for output in network.session.get_outputs()]
        return np.asarray(main_output(dict(zip(names, outputs, strict=True)), self.model), np.float32)
