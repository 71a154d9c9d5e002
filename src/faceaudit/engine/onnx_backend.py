"""Running an ONNX graph. ONNX Runtime does its own folding and layout."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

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
from faceaudit.models.onnx_builds import CUDA, builds_clash, why_no_cuda

_CPU = "CPUExecutionProvider"


def lacks_cuda() -> bool:
    return CUDA not in onnxruntime.get_available_providers()


class OnnxBackend:
    reduced = False

    def __init__(self, model: Model, runtime: Runtime) -> None:
        network: OnnxNetwork = model.network
        self.model, self.network = model, network
        self.precision = "float16" if network.input.dtype is np.float16 else "float32"
        kind, _, index = runtime.device.partition(":")
        if kind in ("auto", "cuda") and not lacks_cuda():
            onnxruntime.preload_dlls()  # it does not find the CUDA libraries that pip installed with torch
            # Left alone, it rounds every product to TF32's ten bits.
            settings = {
                "device_id": int(index or local_rank()),
                "use_tf32": int(runtime.precision != "float32"),
            }
            network.session.set_providers([(CUDA, settings), _CPU])
        # A provider that cannot start, for want of a driver, is dropped with no error.
        self.device = "cuda" if CUDA in network.session.get_providers() else "cpu"
        self.streams = min(cores(), MOST_STREAMS) if self.device == "cpu" else 1
        if kind == "auto" and self.device == "cpu" and (not lacks_cuda() or builds_clash()):
            note(f"Using the CPU. {why_no_cuda()}")
        if kind not in ("auto", self.device):
            cause = why_no_cuda() if kind == "cuda" else "ONNX graphs run on `cpu` or `cuda`."
            raise InputError(f"The device `{kind}` cannot be used. {cause} Or use --device cpu.")

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        return np.asarray(main_output(self.returned(pixels, preprocessing), self.model), np.float32)

    def returned(self, pixels: np.ndarray, preprocessing: Preprocessing) -> Any:
        network = self.network
        outputs = network.session.run(None, {network.input.name: network.input.tensor(pixels, preprocessing)})
        return dict(zip((output.name for output in network.session.get_outputs()), outputs, strict=True))
