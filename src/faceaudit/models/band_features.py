"""The first half of a DINOv2 as an ONNX graph, which describes a portrait band by band.

Hair, brow, chin and collar, each pooled apart, name more people than the whole network's means do. The graph is
written from the weights, since importing transformers and exporting would take as long as a thousand pictures.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx.numpy_helper import from_array
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from faceaudit.data.tables import read_text
from faceaudit.models.formats.folder import stored_preprocessing
from faceaudit.models.formats.onnx import OnnxNetwork
from faceaudit.models.model import Model
from faceaudit.results.result import Input

_GRID = 8  # patches along each side
_LEVELS = 63  # of a weight. With 127, AVX2's sums of two products would overflow.
_WIDEST = 512  # beyond it, four bands are too many numbers for a discriminant
_PLAIN = {"model_type": "dinov2", "hidden_act": "gelu", "qkv_bias": True, "use_swiglu_ffn": False}


class _BandNetwork(OnnxNetwork):
    # The four bands after a third of the layers and after half, and there four means that depend less on the framing.
    layers_given = 3
    shrinkage = 0.3  # that suits a discriminant on so many numbers


def band_features(folder: Path, name: str, quantised: bool) -> Model | None:
    """None for any folder but a small, plain DINOv2's. `quantised` layers multiply in 8 bits."""
    files = [folder / "config.json", folder / "model.safetensors"]
    config = json.loads(read_text(files[0])) if all(map(Path.is_file, files)) else {}
    if any(config.get(key) != value for key, value in _PLAIN.items()) or config["hidden_size"] > _WIDEST:
        return None
    weights = {key.removeprefix("dinov2."): tensor for key, tensor in load_file(files[1]).items()}
    with tempfile.TemporaryDirectory() as scratch:
        onnx.save(_Graph(config, weights, quantised).model(), path := Path(scratch, "bands.onnx"))
        network = _BandNetwork(path)
    known = stored_preprocessing(folder) | network.input.known
    # A batch would share one scale in 8 bits, and so each picture's features would depend on its neighbours.
    return Model(network, Input(role="model", name=name, sha256=None), "onnx", known=known, fixed_batch=1)


def _pooling() -> Tensor:
    """The weights of the class token and of each patch in eight means, shape (8, 1 + patches)."""
    parts = [np.s_[top : top + 2, 2:6] for top in range(0, _GRID, 2)] + [np.s_[:], np.s_[:4], np.s_[4:]]
    patches = torch.zeros(len(parts), _GRID, _GRID)
    for grid, part in zip(patches, parts, strict=True):
        grid[part] = 1 / grid[part].numel()
    rows = functional.pad(patches.flatten(1), (1, 0))
    return torch.cat([rows, torch.eye(1, rows.shape[1])])


class _Graph:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Tensor], quantised: bool) -> None:
        self._config, self._weights, self._quantised = config, weights, quantised
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def model(self) -> onnx.ModelProto:
        states, layers = [self._tokens("pixels")], self._config["num_hidden_layers"]
        for layer in range(layers // 2):
            states.append(self._block(states[-1], f"encoder.layer.{layer}"))
        pooled = self._pooled(states[layers // 3], _pooling()[:4]), self._pooled(states[-1], _pooling())
        x = self._node("Concat", *pooled, axis=1)
        shapes = {"pixels": (1, 3, *[_GRID * self._config["patch_size"]] * 2), x: (1, None)}
        first, last = (
            [onnx.helper.make_tensor_value_info(end, onnx.TensorProto.FLOAT, shapes[end])] for end in shapes
        )
        graph = onnx.helper.make_graph(self._nodes, "bands", first, last, self._constants)
        versions = [onnx.helper.make_opsetid("", 23), onnx.helper.make_opsetid("com.microsoft", 1)]
        return onnx.helper.make_model(graph, ir_version=11, opset_imports=versions)

    def _tokens(self, x: str) -> str:
        places = self._weights["embeddings.position_embeddings"][0].float()
        side, width = round((len(places) - 1) ** 0.5), places.shape[1]
        grid = functional.interpolate(places[1:].T.reshape(1, width, side, side), _GRID, mode="bicubic")
        first = places[:1] + self._weights["embeddings.cls_token"][0]
        projection = self._layer("embeddings.patch_embeddings.projection")
        x = self._node("Conv", x, *projection, strides=[self._config["patch_size"]] * 2)
        x = self._node("Reshape", self._node("Add", x, grid), torch.tensor([1, width, -1]))
        return self._node("Concat", first[None], self._node("Transpose", x, perm=[0, 2, 1]), axis=1)

    def _block(self, x: str, name: str) -> str:
        def normalised(x: str, norm: str) -> str:
            epsilon = self._config["layer_norm_eps"]
            return self._node("LayerNormalization", x, *self._layer(f"{name}.{norm}"), epsilon=epsilon)

        def added(x: str, branch: str, layer: str, scaling: str) -> str:
            weight, bias = self._layer(f"{name}.{layer}")
            scale = self._weights[f"{name}.{scaling}.lambda1"]
            return self._node("Add", x, self._linear(branch, scale[:, None] * weight, scale * bias))

        seen, heads = normalised(x, "norm1"), self._config["num_attention_heads"]
        parts = (self._layer(f"{name}.attention.attention.{part}") for part in ("query", "key", "value"))
        projected = [self._linear(seen, *part) for part in parts]
        attended = self._node("Attention", *projected, q_num_heads=heads, kv_num_heads=heads)
        x = added(x, attended, "attention.output.dense", "layer_scale1")
        hidden = self._node("Gelu", self._linear(normalised(x, "norm2"), *self._layer(f"{name}.mlp.fc1")))
        return added(x, hidden, "mlp.fc2", "layer_scale2")

    def _pooled(self, x: str, weights: Tensor) -> str:
        x = self._node("LayerNormalization", x, torch.ones(self._config["hidden_size"]))
        return self._node("Flatten", self._node("MatMul", weights, x))

    def _linear(self, x: str, weight: Tensor, bias: Tensor) -> str:
        if not self._quantised:
            return self._node("Add", self._node("MatMul", x, weight.T), bias)
        steps = weight.abs().amax(dim=1).clamp(min=1e-12) / _LEVELS
        rounded = (weight.T / steps).round().to(torch.int8)
        return self._node("DynamicQuantizeMatMul", x, rounded, steps, "", bias, domain="com.microsoft")

    def _layer(self, name: str) -> list[Tensor]:
        return [self._weights[f"{name}.{part}"].float() for part in ("weight", "bias")]

    def _node(self, operator: str, *inputs: str | Tensor, **attributes: Any) -> str:
        output = str(len(self._nodes))
        names = [one if isinstance(one, str) else f"{output}.{place}" for place, one in enumerate(inputs)]
        given = zip(inputs, names, strict=True)
        self._constants += [from_array(one.numpy(), name) for one, name in given if isinstance(one, Tensor)]
        self._nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output
