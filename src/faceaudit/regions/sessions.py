"""Detectors' networks run on one core each, since the threads that call them already fill the machine."""

from pathlib import Path
from typing import Any


def one_core_session(model: Path | bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
