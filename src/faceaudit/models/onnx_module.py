"""An ONNX graph as a torch module, which can be trained and takes any number of pictures at once."""

from dataclasses import replace

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from faceaudit.models.model import Model
from faceaudit.models.onnx_operators import OPERATORS, NodeAttributes, padded_input, pads_evenly

# These become modules of their own, which the engine knows how to speed up.
_LAYERS = ("BatchNormalization", "Conv", "PRelu")


class OnnxModule(nn.Module):
    """It covers the operators of convolutional recognisers, and gives the graph's first output."""

    def __init__(self, graph: onnx.GraphProto, channels_last: bool = False) -> None:
        super().__init__()
        self._channels_last = channels_last
        if unknown := {node.op_type for node in graph.node} - {*OPERATORS, *_LAYERS, "Constant"}:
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
        values = {name: getattr(self, attribute) for name, attribute in self._stored.items()}
        values[self._input] = pixels
        for step, (operator, given, inputs, output) in enumerate(self._steps):
            arguments = [values[name] if name else None for name in inputs]
            if operator == "Conv" and not pads_evenly(given):
                arguments = [padded_input(values[inputs[0]], given)[0]]
            if operator in _LAYERS:
                values[output] = self.layers[str(step)](*arguments)
            else:
                values[output] = OPERATORS[operator](given, *arguments)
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
    tensors |= {name: tensor.float() for name, tensor in tensors.items() if tensor.is_floating_point()}
    for node in graph.node:
        if node.op_type in OPERATORS and all(name in tensors for name in node.input):
            inputs = [tensors[name] for name in node.input]
            if node.op_type == "Reshape":  # a constant has no batch
                tensors[node.output[0]] = inputs[0].reshape(inputs[1].tolist())
            else:
                tensors[node.output[0]] = OPERATORS[node.op_type](_attributes(node), *inputs)
    return tensors


def _layer(operator: str, given: NodeAttributes, weights: list[Tensor], of_rows: bool) -> nn.Module:
    layer: nn.Module
    if operator == "Conv":
        outputs, inputs, *kernel = weights[0].shape
        groups = given.get("group", 1)
        given.setdefault("kernel_shape", kernel)
        padding = given.get("pads", [0] * 4)[:2] if pads_evenly(given) else 0
        stride = given.get("strides", 1)
        geometry = (given["kernel_shape"], stride, padding, given.get("dilations", 1))
        layer = nn.Conv2d(inputs * groups, outputs, *geometry, groups, bias=len(weights) > 1)
    elif operator == "PRelu":
        layer = nn.PReLU(weights[0].numel())
        weights = [weights[0].flatten()]
    else:
        layer = (nn.BatchNorm1d if of_rows else nn.BatchNorm2d)(len(weights[0]), given.get("epsilon", 1e-5))
    names = ("weight", "bias", "running_mean", "running_var")
    layer.load_state_dict(dict(zip(names, weights, strict=False)), strict=False)
    return layer


def as_torch(model: Model) -> Model:
    """An ONNX model with its graph as a module, if that gives the same outputs. Any other model stays as it is."""
    if not model.is_onnx or model.network.input.grey:
        return model
    graph = model.network
    size = graph.input.size if all(graph.input.size) else (112, 112)
    sample = np.random.default_rng(0).integers(0, 4, (graph.input.batch or 2, 3, *size))
    try:
        module = OnnxModule(onnx.load(graph.path, "protobuf").graph, graph.input.channels_last).eval()
        fed = sample.transpose(0, 2, 3, 1) if graph.input.channels_last else sample
        outputs = graph.session.run(None, {graph.input.name: fed.astype(graph.input.dtype)})
        expected = outputs[0].reshape(len(sample), -1)
        with torch.no_grad():
            found = module(torch.tensor(sample).float().repeat(2, 1, 1, 1))[len(sample) :].numpy()
        same = np.abs(found - expected).max() <= 0.02 * np.abs(expected).max()
    except Exception:  # an operator, or a use of one, that has no counterpart
        return model
    return replace(model, network=module, format="onnx-module", fixed_batch=None) if same else model
