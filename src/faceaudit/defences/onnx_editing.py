"""Cutting the class head off an ONNX graph, and adding a repair's layer to one."""

import copy
import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from faceaudit.models.transport import Transport, transported

_HEAD = ("Gemm", "MatMul")
_AFTER_HEAD = ("Add", "Cast", "Div", "Identity", "LogSoftmax", "Mul", "Softmax")
_RESTATING = (
    "ArgMax", "Cast", "Clip", "Concat", "Div", "Expand", "Flatten", "Identity", "LogSoftmax", "LpNormalization", "Mul",
    "ReduceL2", "ReduceMax", "Reshape", "Shape", "Sigmoid", "Softmax", "Squeeze", "TopK", "Unsqueeze",
)  # fmt: skip
_MOST_SETTINGS = 4  # numbers in a constant that is an axis, a shape or a temperature


class _Value:
    """A tensor in a graph. Arithmetic on it adds nodes."""

    def __init__(self, graph: onnx.GraphProto, name: str) -> None:
        self.graph, self.name = graph, name

    def then(self, operator: str, *others: _Value, **attributes: Any) -> _Value:
        name = f"repair_{len(self.graph.node)}"
        self.graph.node.append(
            helper.make_node(operator, [x.name for x in (self, *others)], [name], name, **attributes)
        )
        return _Value(self.graph, name)

    def __matmul__(self, other: _Value) -> _Value:
        return self.then("MatMul", other)

    def __add__(self, other: _Value) -> _Value:
        return self.then("Add", other)

    def __mul__(self, other: _Value) -> _Value:
        return self.then("Mul", other)

    def __truediv__(self, other: _Value) -> _Value:
        return self.then("Div", other)


def read_graph(path: Path, main: str) -> onnx.ModelProto:
    """With only the `main` output and those that restate it. Any other would leak as it did before."""
    model = onnx.load(path, "protobuf")
    restating = {name for node in _restating(model.graph, main) for name in node.output}
    outputs = {output.name: copy.deepcopy(output) for output in model.graph.output}
    del model.graph.output[:]
    model.graph.output.extend(output for name, output in outputs.items() if name == main or name in restating)
    return model


def _restating(graph: onnx.GraphProto, main: str) -> list[onnx.NodeProto]:
    """The nodes that see the picture only through this output, and have no weights to tell anything new of it."""
    constant = {"", *(one.name for one in graph.initializer if math.prod(one.dims) <= _MOST_SETTINGS)}
    reached, found = {main}, []
    for node in graph.node:
        if node.op_type == "Constant" and math.prod(node.attribute[0].t.dims) <= _MOST_SETTINGS:
            constant.update(node.output)
        elif node.op_type in _RESTATING and reached & {*node.input} and {*node.input} <= reached | constant:
            reached.update(node.output)
            found.append(node)
    return found


def _sides(output: onnx.ValueInfoProto) -> list[int]:
    return [side.dim_value for side in output.type.tensor_type.shape.dim]


def _head(graph: onnx.GraphProto, main: str) -> tuple[str, list[str]] | None:
    """The features that the last linear layer takes, and the operators after it."""
    makers = {name: node for node in graph.node if node.op_type != "Constant" for name in node.output}
    node, after = makers.get(main), []
    while node and node.op_type in _AFTER_HEAD:
        after.append(node.op_type)
        sources = [makers[name] for name in node.input if name in makers]
        node = sources[0] if len(sources) == 1 else None
    return (node.input[0], after) if node and node.op_type in _HEAD else None


def features_graph(model: onnx.ModelProto, main: str) -> onnx.ModelProto | None:
    """A classifier that stops before its head."""
    if not (head := _head(model.graph, main)):
        return None
    cut = copy.deepcopy(model)
    features = _Value(cut.graph, head[0]).then("Cast", to=onnx.TensorProto.FLOAT)
    del cut.graph.output[:]
    cut.graph.output.append(
        helper.make_tensor_value_info(features.name, onnx.TensorProto.FLOAT, [None, None])
    )
    return _pruned(cut)


def with_repair(
    model: onnx.ModelProto, main: str, weights: Transport, replaces_head: bool
) -> onnx.ModelProto:
    """The same inputs and outputs. Nothing stays of a head that is replaced."""
    repaired = copy.deepcopy(model)
    graph = repaired.graph
    output = next(output for output in graph.output if output.name == main)
    unrepaired = f"before_repair_{len(graph.node)}"
    inner, after = (replaces_head and _head(graph, main)) or (unrepaired, [])
    # They are made again after the repair. The first ones lose their names, and are then pruned.
    restating = copy.deepcopy(_restating(graph, main))
    renamed = {name: f"{unrepaired}_{name}" for node in restating for name in node.output}
    renamed[main] = unrepaired
    for names in (names for node in graph.node for names in (node.input, node.output)):
        names[:] = [renamed.get(name, name) for name in names]
    constants = {}
    for name, weight in weights.items():
        constants[name] = _Value(graph, f"repair_{len(graph.node)}_{name}")
        graph.initializer.append(numpy_helper.from_array(weight, constants[name].name))
    rows = _Value(graph, inner).then("Cast", to=onnx.TensorProto.FLOAT).then("Flatten")
    rows = transported(rows, constants, lambda x: x.then("Softmax", axis=1), lambda x: x.then("Sqrt"))
    for operator in (operator for operator in after if operator.endswith("Softmax")):
        rows = rows.then(operator, axis=1)
    if len(sides := _sides(output)) > 2:
        graph.initializer.append(
            numpy_helper.from_array(np.array([0, *(side or -1 for side in sides[1:])]), f"{rows.name}_shape")
        )
        rows = rows.then("Reshape", _Value(graph, f"{rows.name}_shape"))
    graph.node.append(
        helper.make_node("Cast", [rows.name], [output.name], to=output.type.tensor_type.elem_type)
    )
    graph.node.extend(restating)
    repaired.ir_version = max(repaired.ir_version, 4)  # before that, every weight had to be an input too
    return _pruned(repaired)


def _pruned(model: onnx.ModelProto) -> onnx.ModelProto:
    graph = model.graph
    needed = {output.name for output in graph.output}
    for index, node in reversed(list(enumerate(graph.node))):
        if needed.isdisjoint(node.output):
            del graph.node[index]
        else:
            needed.update(node.input)
            needed.update(name for part in node.attribute for inner in part.g.node for name in inner.input)
    for entries in (graph.initializer, graph.input, graph.value_info):
        for index in reversed([index for index, entry in enumerate(entries) if entry.name not in needed]):
            del entries[index]
    return model
