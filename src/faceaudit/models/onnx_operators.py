"""The ONNX operators of convolutional recognisers, on torch tensors."""

from collections.abc import Callable
from typing import Any

import onnx
import torch
from torch import Tensor
from torch.nn import functional

type NodeAttributes = dict[str, Any]


def padded_input(x: Tensor, given: NodeAttributes, value: float = 0.0) -> tuple[Tensor, list[int]]:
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
    if pads_evenly(given):
        return x, [top, left]
    return functional.pad(x, (left, right, top, bottom), value=value), [0, 0]


def _pool(given: NodeAttributes, x: Tensor, largest: bool) -> Tensor:
    x, padding = padded_input(x, given, -torch.inf if largest else 0.0)
    window = (given["kernel_shape"], given.get("strides", 1), padding)
    ceil = bool(given.get("ceil_mode"))
    if largest:
        return functional.max_pool2d(x, *window, ceil_mode=ceil)
    return functional.avg_pool2d(x, *window, ceil, bool(given.get("count_include_pad")))


def _gemm(given: NodeAttributes, x: Tensor, weight: Tensor, bias: Tensor | float = 0.0) -> Tensor:
    product = x.flatten(1) @ (weight.T if given.get("transB") else weight)
    return given.get("alpha", 1.0) * product + given.get("beta", 1.0) * bias


def _slice(given: NodeAttributes, x: Tensor, *bounds: Tensor) -> Tensor:
    stated = [given[name] for name in ("starts", "ends", "axes") if name in given]
    starts, ends, *rest = [part.tolist() for part in bounds] or stated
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


OPERATORS: dict[str, Callable[..., Tensor]] = {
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


def pads_evenly(given: NodeAttributes) -> bool:
    pads = given.get("pads", [0] * 4)
    return given.get("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID") and pads[:2] == pads[2:]
