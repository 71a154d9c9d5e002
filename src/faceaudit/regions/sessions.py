"""Detectors' networks run on one core each, since the threads that call them already fill the machine."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np


def one_core_session(model: Path | bytes, weights: Mapping[str, np.ndarray] | None = None) -> Any:
    """`weights` are those that the model calls external."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    values = {
        name: onnxruntime.OrtValue.ortvalue_from_numpy(array) for name, array in (weights or {}).items()
    }
    if values:
        options.add_external_initializers(list(values), list(values.values()))
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
