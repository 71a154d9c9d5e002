"""Running YuNet's ONNX file on pictures of any size, from any number of threads, each on one core."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from faceaudit.regions.sessions import one_core_session

STRIDES = (8, 16, 32)
OUTPUTS = [f"{part}_{stride}" for stride in STRIDES for part in ("cls", "obj", "bbox", "kps")]

# float32 BGR of shape (1, 3, height, width), in multiples of 32, to the `OUTPUTS`.
type Network = Callable[[np.ndarray], Sequence[np.ndarray]]


def load_yunet(path: Path) -> Network:
    session = one_core_session(path)
    if isinstance(session.get_inputs()[0].shape[-1], int):
        session = one_core_session(_of_any_size(path))
    name = session.get_inputs()[0].name
    session.run(OUTPUTS, {name: np.zeros((1, 3, 32, 64), np.float32)})  # another model fails here
    return lambda planes: session.run(OUTPUTS, {name: planes})


def _of_any_size(path: Path) -> bytes:
    """The published file declares 640×640, though its layers take any size. A portrait would cost 20 times more."""
    import onnx

    model = onnx.load(path, "protobuf")
    for side, name in zip(model.graph.input[0].type.tensor_type.shape.dim[2:], "HW", strict=True):
        side.dim_param = name
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")
    del model.graph.value_info[:]
    return model.SerializeToString()
