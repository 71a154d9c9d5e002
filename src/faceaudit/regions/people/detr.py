"""DETR with a ResNet-50 (Carion et al. 2020) on ONNX Runtime, built from its published weights.

Importing torch and transformers for it would take longer than most folders take to redact.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from faceaudit.regions.sessions import one_core_session

_BACKBONE = "model.backbone.conv_encoder.model"
_BLOCKS, _LAYERS, _HEADS, _WIDTH, _STRIDE = (3, 4, 6, 3), 6, 8, 256, 32
_MEAN, _STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


class Detr:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        graph = _Graph(weights)
        self._session = one_core_session(graph.model(), graph.constants)

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the probability of each of COCO's classes, and its corners as shares of the RGB picture."""
        planes = ((pixels / np.float32(255) - _MEAN) / _STD).transpose(2, 0, 1)[None]
        places = _positions(*(-(-side // _STRIDE) for side in pixels.shape[:2]))
        (classes,), (boxes,) = self._session.run(None, {"pixels": planes, "places": places})
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        return classes[:, :-1], np.hstack([centres - sizes / 2, centres + sizes / 2])


def _positions(rows: int, columns: int) -> np.ndarray:
    """The sine encoding of each cell, shape (1, cells, 256)."""
    turns = (np.indices((rows, columns)).reshape(2, -1).T + 1) / (rows, columns) * 2 * np.pi
    angles = turns[..., None] / 10000 ** np.linspace(0, 1, _WIDTH // 4, endpoint=False)
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(1, -1, _WIDTH).astype(np.float32)


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights
        self.constants: dict[str, np.ndarray] = {}  # kept out of the model, which spares three copies of them
        self._model = helper.make_model(
            helper.make_graph([], "detr", [], []), opset_imports=[helper.make_opsetid("", 23)], ir_version=11
        )

    def model(self) -> bytes:
        seen = self._decoded(self._encoded(self._features("pixels")))
        boxes = self._node("Relu", self._linear(seen, "bbox_predictor.layers.0"))
        boxes = self._node("Relu", self._linear(boxes, "bbox_predictor.layers.1"))
        boxes = self._node("Sigmoid", self._linear(boxes, "bbox_predictor.layers.2"))
        outputs = (self._node("Softmax", self._linear(seen, "class_labels_classifier")), boxes)
        graph, described = self._model.graph, helper.make_tensor_value_info
        graph.input.append(described("pixels", TensorProto.FLOAT, [1, 3, "height", "width"]))
        graph.input.append(described("places", TensorProto.FLOAT, [1, "cells", _WIDTH]))
        graph.output.extend(described(name, TensorProto.FLOAT, None) for name in outputs)
        return self._model.SerializeToString()

    def _features(self, x: str) -> str:
        x = self._node("Relu", self._convolved(x, f"{_BACKBONE}.conv1", f"{_BACKBONE}.bn1", 2))
        x = self._node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        for stage, blocks in enumerate(_BLOCKS, start=1):
            for block in range(blocks):
                name, stride = f"{_BACKBONE}.layer{stage}.{block}", 1 + (stage > 1 and not block)
                y = self._node("Relu", self._convolved(x, f"{name}.conv1", f"{name}.bn1"))
                y = self._node("Relu", self._convolved(y, f"{name}.conv2", f"{name}.bn2", stride))
                if not block:
                    x = self._convolved(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
                x = self._node(
                    "Relu", self._node("Add", self._convolved(y, f"{name}.conv3", f"{name}.bn3"), x)
                )
        x = self._node("Conv", x, *self._parameters("model.input_projection"))
        flat = self._node("Constant", value_ints=[1, _WIDTH, -1])
        return self._node("Transpose", self._node("Reshape", x, flat), perm=[0, 2, 1])

    def _encoded(self, x: str) -> str:
        for name in (f"model.encoder.layers.{layer}" for layer in range(_LAYERS)):
            x = self._fed_forward(self._attended(x, "places", x, "places", f"{name}.self_attn"), name)
        return x

    def _decoded(self, memory: str) -> str:
        queries = self._weights["model.query_position_embeddings.weight"][None]
        x = self._node("Identity", np.zeros_like(queries))
        for name in (f"model.decoder.layers.{layer}" for layer in range(_LAYERS)):
            x = self._attended(x, queries, x, queries, f"{name}.self_attn")
            x = self._fed_forward(self._attended(x, queries, memory, "places", f"{name}.encoder_attn"), name)
        return self._node("LayerNormalization", x, *self._parameters("model.decoder.layernorm"))

    def _attended(self, x: str, places: Any, others: str, their_places: Any, name: str) -> str:
        query = self._linear(self._node("Add", x, places), f"{name}.q_proj")
        key = self._linear(self._node("Add", others, their_places), f"{name}.k_proj")
        value = self._linear(others, f"{name}.v_proj")
        mixed = self._node("Attention", query, key, value, q_num_heads=_HEADS, kv_num_heads=_HEADS)
        return self._added(x, self._linear(mixed, f"{name}.out_proj"), f"{name}_layer_norm")

    def _fed_forward(self, x: str, name: str) -> str:
        y = self._linear(self._node("Relu", self._linear(x, f"{name}.fc1")), f"{name}.fc2")
        return self._added(x, y, f"{name}.final_layer_norm")

    def _added(self, x: str, y: str, norm: str) -> str:
        return self._node("LayerNormalization", self._node("Add", x, y), *self._parameters(norm))

    def _linear(self, x: str, name: str) -> str:
        weight, bias = self._parameters(name)
        return self._node("Add", self._node("MatMul", x, weight.T), bias)

    def _convolved(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """With its batch norm folded in."""
        kernel, (scale, bias) = self._weights[f"{name}.weight"], self._parameters(norm)
        scale = scale / np.sqrt(self._weights[f"{norm}.running_var"] + np.float32(1e-5))
        folded = kernel * scale[:, None, None, None], bias - scale * self._weights[f"{norm}.running_mean"]
        return self._node("Conv", x, *folded, strides=[stride] * 2, pads=[kernel.shape[-1] // 2] * 4)

    def _parameters(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """An input is a node's output by name, or an array."""
        graph = self._model.graph
        output = f"{operator}{len(graph.node)}"
        names = [one if isinstance(one, str) else f"{output}.{place}" for place, one in enumerate(inputs)]
        for name, one in zip(names, inputs, strict=True):
            if isinstance(one, np.ndarray):
                self.constants[name] = np.ascontiguousarray(one)
                declared = graph.initializer.add(name=name, dims=one.shape, data_type=TensorProto.FLOAT)
                declared.data_location = TensorProto.EXTERNAL
                declared.external_data.add(key="location", value=name)
        graph.node.append(helper.make_node(operator, names, [output], **attributes))
        return output
