"""ONNX graphs, run without torch."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime

from faceaudit.errors import InputError
from faceaudit.execution.threads import MOST_STREAMS, cores
from faceaudit.models.graph_input import GraphInput
from faceaudit.models.model import EMBEDDING_WIDTHS, Model, Preprocessing, check_size
from faceaudit.models.onnx_prelu import with_plain_prelu
from faceaudit.models.options import ModelOptions
from faceaudit.results.record import Record
from faceaudit.results.result import Input

DESCRIPTION = "faceaudit"
_TYPES = {"float": np.float32, "float16": np.float16, "double": np.float64, "uint8": np.uint8}


class GraphDescription(Record):
    """What a repaired graph says of itself, under the key `DESCRIPTION` of its metadata."""

    format_version: Literal[1] = 1
    preprocessing: Preprocessing
    class_names: list[str]  # none for an embedding model


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        self.path, settings = path, onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        # A batch on each core is far faster than all cores on one batch.
        settings.intra_op_num_threads = -(-cores() // MOST_STREAMS)
        # On a GPU, the one operator is faster.
        graph = (
            None
            if "CUDAExecutionProvider" in onnxruntime.get_available_providers()
            else with_plain_prelu(path)
        )
        self.session = onnxruntime.InferenceSession(
            graph or path, settings, providers=["CPUExecutionProvider"]
        )
        inputs = self.session.get_inputs()
        kind = inputs[0].type.removeprefix("tensor(").removesuffix(")")
        if len(inputs) > 1 or len(inputs[0].shape) != 4 or kind not in _TYPES:
            taken = ", ".join(f"{entry.type} {entry.shape}" for entry in inputs)
            raise InputError(
                f"{path} takes {taken}, not one batch of pictures. Export it with that one input."
            )
        self.input = GraphInput.of(inputs[0].name, _TYPES[kind], inputs[0].shape)


def load(path: Path, options: ModelOptions) -> Model:
    beside = (path.with_name(f"{path.name}{joint}data") for joint in "._")
    files = [path, *filter(Path.is_file, beside)]
    check_size(path, files)
    network = OnnxNetwork(path)
    if stored := network.session.get_modelmeta().custom_metadata_map.get(DESCRIPTION):
        description = GraphDescription.model_validate_json(stored)
        return Model(
            network,
            Input.of("model", path, files),
            "onnx",
            known=asdict(description.preprocessing),
            class_names=description.class_names or None,
            headless=not description.class_names,
            fixed_batch=network.input.batch,
        )
    return Model(
        network,
        Input.of("model", path, files),
        "onnx",
        known=network.input.known,
        headless=_gives_embeddings(network, path),
        fixed_batch=network.input.batch,
    )


def _gives_embeddings(network: OnnxNetwork, path: Path) -> bool:
    outputs = network.session.get_outputs()
    if len(outputs) > 1 or not outputs[0].shape or outputs[0].shape[-1] not in EMBEDDING_WIDTHS:
        return False
    import onnx

    nodes = onnx.load(path, "protobuf", load_external_data=False).graph.node
    last = [node.op_type for node in nodes if outputs[0].name in node.output]
    return last in (["BatchNormalization"], ["LpNormalization"]) or bool(
        re.search("embed|feat", outputs[0].name)
    )
