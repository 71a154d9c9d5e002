"""An ONNX graph before ONNX Runtime gets it: rewritten in memory to run faster, and read for its input's scale."""

from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

_LARGEST = 2**30  # bytes; protobuf stops at twice that
_BROADCASTING_OPSET = 7
_REARRANGING = ("Identity", "Reshape", "Transpose")


def read_structure(path: Path) -> onnx.ModelProto | None:
    """Without any weights that lie beside it. None if it is too large to be written again."""
    return onnx.load(path, "protobuf", load_external_data=False) if path.stat().st_size <= _LARGEST else None


def faster_graph(model: onnx.ModelProto, plain_prelu: bool) -> bytes | None:
    """The model with the same outputs, if anything was worth changing. `model` is changed too."""
    changes = [_fix_weights(model), plain_prelu and _replace_prelu(model)]
    return model.SerializeToString() if any(changes) else None


def _fix_weights(model: onnx.ModelProto) -> bool:
    """A weight that is also listed as an input might be overridden, so nothing is folded into it."""
    weights = {tensor.name for tensor in model.graph.initializer}
    listed = [index for index, entry in enumerate(model.graph.input) if entry.name in weights]
    for index in reversed(listed):
        del model.graph.input[index]
    model.ir_version = max(model.ir_version, 4)  # before that, every weight had to be an input too
    return bool(listed)


def _replace_prelu(model: onnx.ModelProto) -> bool:
    """ONNX Runtime's own PReLU branches on every number, which makes it slow."""
    graph = model.graph
    opset = max((entry.version for entry in model.opset_import if not entry.domain), default=0)
    if opset < _BROADCASTING_OPSET:
        return False
    weights = {tensor.name: tensor for tensor in graph.initializer if not tensor.external_data}
    channels: dict[str, int] = {}  # of the feature maps
    for node in graph.node:
        if node.op_type == "Conv" and (kernel := weights.get(node.input[1])) and len(kernel.dims) == 4:
            channels[node.output[0]] = kernel.dims[0]
        elif node.op_type in ("Add", "BatchNormalization") and node.input[0] in channels:
            channels[node.output[0]] = channels[node.input[0]]
    found = [
        (index, node) for index, node in enumerate(graph.node) if node.op_type == "PRelu" and not node.domain
    ]
    for index, node in reversed(found):
        (x, name), output = node.input, node.output[0]
        slope = to_array(weights[name]) if name in weights else None
        if slope is not None and slope.dtype == np.float32 and slope.shape[-3:] == (channels.get(x), 1, 1):
            steps = _prelu_by_convolutions(graph, x, slope.reshape(-1, 1, 1, 1), output)
        else:
            steps = _prelu_by_arithmetic(x, name, output)
        del graph.node[index]
        for step in reversed(steps):
            graph.node.insert(index, step)
    return bool(found)


def _prelu_by_arithmetic(x: str, slope: str, output: str) -> list[onnx.NodeProto]:
    positive, negative, scaled = (f"{output}/prelu_{part}" for part in ("positive", "negative", "scaled"))
    return [
        make_node("Relu", [x], [positive]),
        make_node("Sub", [x, positive], [negative]),
        make_node("Mul", [negative, slope], [scaled]),
        make_node("Add", [positive, scaled], [output]),
    ]


def _prelu_by_convolutions(
    graph: onnx.GraphProto, x: str, slope: np.ndarray, output: str
) -> list[onnx.NodeProto]:
    """x + (1 − slope) · relu(−x), in two passes that stay in the blocked layout of ONNX Runtime's convolutions."""
    minus, rest, negated, below, scaled = (f"{output}/prelu_{part}" for part in range(5))
    graph.initializer.extend([from_array(-np.ones_like(slope), minus), from_array(1 - slope, rest)])
    return [
        make_node("Conv", [x, minus], [negated], group=len(slope)),
        make_node("Relu", [negated], [below]),
        make_node("Conv", [below, rest], [scaled], group=len(slope)),
        make_node("Add", [scaled, x], [output]),
    ]


def quantisation(model: onnx.ModelProto, name: str) -> tuple[float, int] | None:
    """The scale and zero point with which the graph first reads this input, if it states one of each."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer if not tensor.external_data}
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            stored[node.output[0]] = node.attribute[0].t
        elif node.op_type in _REARRANGING and node.input[0] == name:
            name = node.output[0]
        elif node.op_type in ("DequantizeLinear", "QLinearConv") and node.input[0] == name:
            numbers = [to_array(stored[one]) if one in stored else None for one in node.input[1:3] if one]
            if all(number is not None and number.size == 1 for number in numbers):
                scale, zero, *_ = (*(number.item() for number in numbers if number is not None), 0)
                return scale, zero
    return None
