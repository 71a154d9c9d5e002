"""Convolutions on an x86 CPU, as torch's own compiler runs them but with no compiling.

Eager torch lays each weight out anew for every batch, and passes over the output again for each sum and ReLU.
"""

import operator
from collections import Counter
from functools import cache
from typing import Any

import torch
from torch import Tensor, fx, nn
from torch.nn import functional


class FusedConvolution(nn.Module):
    """A convolution, and the residual sum and the ReLU that follow it. It gives no gradients."""

    def __init__(self, layer: nn.Conv2d, rectified: bool) -> None:
        super().__init__()
        self._weight = layer.weight.detach()
        self._bias = None if layer.bias is None else layer.bias.detach()
        self._geometry: tuple[Any, ...] = layer.padding, layer.stride, layer.dilation, layer.groups
        self._rectified = rectified

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        convolve = torch.ops.mkldnn._convolution_pointwise
        given = self._packed(x), self._bias, *self._geometry
        if residual is None:
            return convolve(x, *given, "relu" if self._rectified else "none", [], "")
        if self._fits(x, residual):
            activation = "relu" if self._rectified else None
            return convolve.binary(x, residual, *given, "add", None, activation, [], "")
        output = convolve(x, *given, "none", [], "") + residual
        return output.relu_() if self._rectified else output

    def _packed(self, x: Tensor) -> Tensor:
        """The weight in oneDNN's layout, which depends on the input's shape. It replaces the plain one."""
        if not (weight := self._weight).is_mkldnn:
            reorder = torch.ops.mkldnn._reorder_convolution_weight
            weight = self._weight = reorder(weight, *self._geometry, x.shape)
        return weight

    def _fits(self, x: Tensor, residual: Tensor) -> bool:
        """Whether it has the output's shape, so that the sum broadcasts nothing."""
        outputs, _, *kernel = self._weight.shape
        axes = zip(x.shape[2:], kernel, *self._geometry[:3], strict=True)
        sides = (
            (side + 2 * padding - dilation * (size - 1) - 1) // stride + 1
            for side, size, padding, stride, dilation in axes
        )
        shape = len(x), outputs, *sides
        same = torch.is_tensor(residual) and residual.dtype == x.dtype and residual.shape == shape
        return same and min(shape[1:]) > 1  # with a side of 1, the layout is ambiguous


def fuse_convolutions(graph: fx.GraphModule) -> None:
    """In place. The graph stays as it is where this torch or this CPU has no such kernels."""
    if not _is_available():
        return
    calls = Counter(node.target for node in graph.graph.nodes if node.op == "call_module")
    stored = [str(node.target) for node in graph.graph.nodes if node.op == "get_attr"]
    for node in list(graph.graph.nodes):
        if node.op != "call_module" or calls[node.target] > 1 or len(node.args) != 1:
            continue
        layer = graph.get_submodule(node.target)
        if type(layer) is not nn.Conv2d or layer.padding_mode != "zeros" or isinstance(layer.padding, str):
            continue
        if any(name.startswith(f"{node.target}.") for name in stored):  # the graph reads its weight elsewhere
            continue
        _take_in_sum(node)
        relu = _only_user(node)
        if rectified := relu is not None and _is_relu(graph, relu):
            relu.replace_all_uses_with(node)
            graph.graph.erase_node(relu)
        graph.set_submodule(node.target, FusedConvolution(layer, rectified))
        del layer.weight  # the tracer's cycles would keep it in memory
    graph.recompile()


def _take_in_sum(node: fx.Node) -> None:
    """The convolution moves to where the sum is, so nothing else may use its input meanwhile."""
    total = _only_user(node)
    if total is None or total.target is not operator.add or len(node.all_input_nodes[0].users) > 1:
        return
    if len(others := [term for term in total.args if term is not node]) == 1:
        total.prepend(node)
        node.args = (*node.args, *others)
        total.replace_all_uses_with(node)
        node.graph.erase_node(total)


def _only_user(node: fx.Node) -> fx.Node | None:
    return next(iter(node.users)) if len(node.users) == 1 else None


def _is_relu(graph: fx.GraphModule, node: fx.Node) -> bool:
    if node.op == "call_module":
        return type(graph.get_submodule(str(node.target))) is nn.ReLU
    return node.op != "output" and node.target in (functional.relu, torch.relu, "relu")


@cache
def _is_available() -> bool:
    """These operators are no public part of torch, so they are tried before they are trusted."""
    if not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    with torch.inference_mode():
        layer, x = nn.Conv2d(2, 2, 1, device="meta"), torch.arange(-4.0, 4).view(1, 2, 2, 2)
        layer.load_state_dict({"weight": x[0, 1].view(2, 2, 1, 1), "bias": torch.ones(2)}, assign=True)
        try:
            fused = FusedConvolution(layer, rectified=True)
            return fused(x).allclose(layer(x).relu()) and fused(x, x).allclose((layer(x) + x).relu())
        except AttributeError, RuntimeError, TypeError:
            return False
