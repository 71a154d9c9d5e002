"""An ONNX graph as a torch module, which can be trained and takes any number of pictures at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from faceaudit.models.model import Model

NodeAttributes = dict[str, Any]


def _padded(x: Tensor, given: NodeAttributes, value: float = 0.0) -> tuple[Tensor, list[int]]:
    """The input, and the padding that is left for the layer to do."""
    top, left, bottom, right = given.get("pads", [0] * 4)
    if given.get("auto_pad", b"NOTSET") not in (b"NOTSET", b"VALID"):
        strides = given.get("strides", [1, 1])
        down, across = (
            max(0, (-(-side // step) - 1) * step + kernel - side)
            for side, step, kernel in zip(x.shape[2:], strides, given["kernel_shape"], strict=True)
        )
        first = given["auto_pad"] == b"SAME_LOWER"
        top, left = (down + first) // 2, (across + first) // 2
        bottom, right = down - top, across - left
    if _pads_evenly(given):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=value), [0, 0]


def _pool(given: NodeAttributes, x: Tensor, largest: bool) -> Tensor:
    x, padding = _padded(x, given, -torch.inf if largest else 0.0)
    window = (given["kernel_shape"], given.get("strides", 1), padding)
    ceil = bool(given.get("ceil_mode"))
    if largest:
        return functional.max_pool2d(x, *window, ceil_mode=ceil)
    return functional.avg_pool2d(x, *window, ceil, bool(given.get("count_include_pad")))


def _gemm(given: NodeAttributes, x: Tensor, weight: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    product = x.flatten(1) @ (weight.T if given.get("transB") else weight)
    return given.get("alpha", 1.0) * product + given.get("beta", 1.0) * bias


def _slice(given: NodeAttributes, x: Tensor, *bounds: Tensor) -> Tensor:
    starts, ends, *rest = [part.tolist() for part in bounds] or [
        given[k] for k in ("starts", "ends", "axes") if k in given
    ]
    axes = rest[0] if rest else range(len(starts))
    steps = rest[1] if len(rest) > 1 else [1] * len(starts)
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        if step < 0:  # counted from the other end
            x, start, end, step = x.flip(axis), -1 - start, -1 - end, -step
        x = x[(slice(None),) * (axis % 4) + (slice(start, min(end, 2**31), step),)]
    return x


def _reshape(given: NodeAttributes, x: Tensor, shape: Tensor) -> Tensor:
    """The first axis stays the batch, even if the graph was traced with one picture."""
    sides = [side or x.shape[axis] for axis, side in enumerate(shape.tolist())]
    return x.reshape([x.shape[0], *sides[1:]])


def _axes(given: NodeAttributes, axes: Tensor | None) -> list[int]:
    return list(given["axes"] if axes is None else axes.tolist())


def _clip(given: NodeAttributes, x: Tensor, low: Tensor | None = None, high: Tensor | None = None) -> Tensor:
    return x.clamp(
        given.get("min", -torch.inf) if low is None else low.item(),
        given.get("max", torch.inf) if high is None else high.item(),
    )


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": lambda _, a, b: a + b,
    "AveragePool": lambda given, x: _pool(given, x, largest=False),
    "Cast": lambda given, x: x.long() if given["to"] == onnx.TensorProto.INT64 else x.float(),
    "Clip": _clip,
    "Concat": lambda given, *parts: torch.cat([part.to(parts[0].device) for part in parts], given["axis"]),
    "Div": lambda _, a, b: a / b,
    "Dropout": lambda _, x, *rest: x,
    "Expand": lambda _, x, shape: x,  # whatever comes next broadcasts
    "Flatten": lambda given, x: x.flatten(given.get("axis", 1)),
    "Gather": lambda given, x, index: x[
        (slice(None),) * (given.get("axis", 0) % x.ndim) + (index.to(x.device),)
    ],
    "Gemm": _gemm,
    "GlobalAveragePool": lambda _, x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda given, x: (given.get("alpha", 0.2) * x + given.get("beta", 0.5)).clamp(0, 1),
    "HardSwish": lambda _, x: functional.hardswish(x),
    "Identity": lambda _, x: x,
    "LeakyRelu": lambda given, x: functional.leaky_relu(x, given.get("alpha", 0.01)),
    "LpNormalization": lambda given, x: functional.normalize(x, given.get("p", 2), given.get("axis", -1)),
    "MatMul": lambda _, a, b: a @ b,
    "MaxPool": lambda given, x: _pool(given, x, largest=True),
    "Mul": lambda _, a, b: a * b,
    "ReduceL2": lambda given, x, axes=None: x.norm(
        dim=_axes(given, axes), keepdim=bool(given.get("keepdims", 1))
    ),
    "ReduceMean": lambda given, x, axes=None: x.mean(
        _axes(given, axes), keepdim=bool(given.get("keepdims", 1))
    ),
    "Relu": lambda _, x: x.relu(),
    "Reshape": _reshape,
    "Shape": lambda given, x: torch.tensor(x.shape[given.get("start", 0) : given.get("end")]),
    "Sigmoid": lambda _, x: x.sigmoid(),
    "Slice": _slice,
    "Squeeze": lambda given, x, axes=None: (
        x.flatten(1) if axes is None and not given else x.squeeze(_axes(given, axes))
    ),
    "Sub": lambda _, a, b: a - b,
    "Transpose": lambda given, x: x.permute(given["perm"]),
    "Unsqueeze": lambda given, x, axes=None: x.unsqueeze(*_axes(given, axes)),
}
# Modules of their own, which the engine knows how to speed up.
_LAYERS = (
    "BatchNormalization",
    "Conv",
    "PRelu",
)


class OnnxModule(nn.Module):
    """It covers the operators of convolutional recognisers, and gives the graph's first output."""

    def __init__(self, graph: onnx.GraphProto, channels_last: bool = False) -> None:
        super().__init__()
        self._channels_last = channels_last
        if unknown := {node.op_type for node in graph.node} - {*_OPERATORS, *_LAYERS, "Constant"}:
            raise NotImplementedError(", ".join(sorted(unknown)))
        tensors = _constants(graph)
        self._input = next(i.name for i in graph.input if i.name not in tensors)
        self._output = graph.output[0].name
        self._steps: list[tuple[str, NodeAttributes, list[str], str]] = []
        self._stored: dict[str, str] = {}  # the attribute that holds each constant
        self.layers, rows = nn.ModuleDict(), set()
        for node in (node for node in graph.node if node.output[0] not in tensors):
            given, inputs = _attributes(node), list(node.input)
            if node.op_type in ("Flatten", "Gemm", "MatMul", "Reshape", "Squeeze") or inputs[0] in rows:
                rows.add(node.output[0])
            if node.op_type in _LAYERS:
                weights = [tensors[name] for name in inputs[1:] if name]
                self.layers[str(len(self._steps))] = _layer(node.op_type, given, weights, inputs[0] in rows)
                inputs = inputs[:1]
            self._steps.append((node.op_type, given, inputs, node.output[0]))
            for name in inputs:
                if name in tensors and name not in self._stored:
                    self._stored[name] = f"stored{len(self._stored)}"
                    learns = node.op_type in ("Gemm", "MatMul")
                    setattr(self, self._stored[name], (nn.Parameter if learns else nn.Buffer)(tensors[name]))
        self._last_use = {name: step for step, (_, _, inputs, _) in enumerate(self._steps) for name in inputs}

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = pixels.permute(0, 2, 3, 1) if self._channels_last else pixels
        values = {name: getattr(self, attribute) for name, attribute in self._stored.items()} | {
            self._input: pixels
        }
        for step, (operator, given, inputs, output) in enumerate(self._steps):
            arguments = [values[name] if name else None for name in inputs]
            if operator == "Conv" and not _pads_evenly(given):
                arguments = [_padded(values[inputs[0]], given)[0]]
            values[output] = (
                self.layers[str(step)](*arguments)
                if operator in _LAYERS
                else _OPERATORS[operator](given, *arguments)
            )
            for name in inputs:
                if self._last_use[name] == step and name != self._output:
                    values.pop(name, None)
        return values[self._output].flatten(1)


def _attributes(node: onnx.NodeProto) -> NodeAttributes:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


def _constants(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """With what is worked out from constants alone."""
    stored = {tensor.name: tensor for tensor in graph.initializer}
    stored |= {node.output[0]: node.attribute[0].t for node in graph.node if node.op_type == "Constant"}
    tensors = {name: torch.tensor(numpy_helper.to_array(tensor)) for name, tensor in stored.items()}
    tensors = {
        name: tensor.float() if tensor.is_floating_point() else tensor for name, tensor in tensors.items()
    }
    for node in graph.node:
        if node.op_type in _OPERATORS and all(name in tensors for name in node.input):
            inputs = [tensors[name] for name in node.input]
            if node.op_type == "Reshape":  # a constant has no batch
                tensors[node.output[0]] = inputs[0].reshape(inputs[1].tolist())
            else:
                tensors[node.output[0]] = _OPERATORS[node.op_type](_attributes(node), *inputs)
    return tensors


def _layer(operator: str, given: NodeAttributes, weights: list[Tensor], of_rows: bool) -> nn.Module:
    layer: nn.Module
    if operator == "Conv":
        (outputs, inputs, *kernel) = weights[0].shape
        groups = given.get("group", 1)
        given.setdefault("kernel_shape", kernel)
        padding = given.get("pads", [0] * 4)[:2] if _pads_evenly(given) else 0
        layer = nn.Conv2d(
            inputs * groups,
            outputs,
            given["kernel_shape"],
            given.get("strides", 1),
            padding,
            given.get("dilations", 1),
            groups,
            len(weights) > 1,
        )
    elif operator == "PRelu":
        layer = nn.PReLU(weights[0].numel())
        weights = [weights[0].flatten()]
    else:
        layer = (nn.BatchNorm1d if of_rows else nn.BatchNorm2d)(len(weights[0]), given.get("epsilon", 1e-5))
    layer.load_state_dict(
        dict(zip(("weight", "bias", "running_mean", "running_var"), weights, strict=False)), strict=False
    )
    return layer


def _pads_evenly(given: NodeAttributes) -> bool:
    pads = given.get("pads", [0] * 4)
    return given.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID") and pads[:2] == pads[2:]


def as_torch(model: Model) -> Model:
    """An ONNX model with its graph as a module, if that gives the same outputs. Any other model stays as it is."""
    if model.format != "onnx" or model.network.input.grey:
        return model
    graph = model.network
    size = graph.input.size if all(graph.input.size) else (112, 112)
    sample = np.random.default_rng(0).integers(0, 4, (graph.input.batch or 2, 3, *size))
    try:
        module: nn.Module = OnnxModule(
            onnx.load(graph.path, "protobuf").graph, graph.input.channels_last
        ).eval()
        fed = (sample.transpose(0, 2, 3, 1) if graph.input.channels_last else sample).astype(
            graph.input.dtype
        )
        expected = graph.session.run(None, {graph.input.name: fed})[0].reshape(len(sample), -1)
        with torch.no_grad():
            found = module(torch.tensor(sample).float().repeat(2, 1, 1, 1))[len(sample) :].numpy()
        same = np.abs(found - expected).max() <= 0.02 * np.abs(expected).max()
    except Exception:  # an operator, or a use of one, that has no counterpart
        return model
    return replace(model, network=module, format="onnx-module", fixed_batch=None) if same else model
