"""ONNX graphs, run without torch."""

import re
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

import numpy as np
import onnxruntime

from faceaudit.errors import InputError
from faceaudit.execution.threads import MOST_STREAMS, cores
from faceaudit.models.graph_input import INPUT_TYPES, GraphInput
from faceaudit.models.model import EMBEDDING_WIDTHS, Model, Preprocessing, check_size
from faceaudit.models.onnx_builds import CUDA, check_build
from faceaudit.models.onnx_graph import faster_graph, quantisation, read_structure
from faceaudit.models.options import ModelOptions
from faceaudit.results.record import Record
from faceaudit.results.result import Input

DESCRIPTION = "faceaudit"
_WEIGHTS_FOLDER = "session.model_external_initializers_file_folder_path"  # for a graph in memory


class GraphDescription(Record):
    """What a repaired graph says of itself, under the key `DESCRIPTION` of its metadata."""

    format_version: Literal[1] = 1
    preprocessing: Preprocessing
    class_names: list[str]  # none for an embedding model


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        check_build()
        self.path, settings = path, onnxruntime.SessionOptions()
        settings.log_severity_level = 4
        # A batch on each core is far faster than all cores on one batch.
        settings.intra_op_num_threads = -(-cores() // MOST_STREAMS)
        stored = read_structure(path)
        # On a GPU, the one operator for PReLU is faster.
        graph = stored and faster_graph(stored, plain_prelu=CUDA not in onnxruntime.get_available_providers())
        if graph:
            settings.add_session_config_entry(_WEIGHTS_FOLDER, str(path.absolute().parent))
        self.session = onnxruntime.InferenceSession(
            graph or path, settings, providers=["CPUExecutionProvider"]
        )
        inputs = self.session.get_inputs()
        kind = inputs[0].type.removeprefix("tensor(").removesuffix(")")
        dtype = INPUT_TYPES.get({"float": "float32", "double": "float64"}.get(kind, kind))
        if len(inputs) > 1 or len(inputs[0].shape) != 4 or dtype is None:
            taken = ", ".join(f"{entry.type} {entry.shape}" for entry in inputs)
            raise InputError(
                f"{path} takes {taken}, not one batch of pictures. Export it with that one input."
            )
        self.input = GraphInput.of(inputs[0].name, dtype, inputs[0].shape)
        if stored and dtype is np.int8:
            self.input = replace(self.input, quantised=quantisation(stored, inputs[0].name))


def load(path: Path, options: ModelOptions) -> Model:
    beside = (path.with_name(f"{path.name}{joint}data") for joint in "._")
    files = [path, *filter(Path.is_file, beside)]
    check_size(path, files)
    network = OnnxNetwork(path)
    model = Model(network, Input.of("model", path, files), "onnx", fixed_batch=network.input.batch)
    if stored := network.session.get_modelmeta().custom_metadata_map.get(DESCRIPTION):
        description = GraphDescription.model_validate_json(stored)
        names = description.class_names or None
        return replace(model, known=asdict(description.preprocessing), class_names=names, headless=not names)
    headless = _gives_embeddings(network, path)
    return replace(model, known=network.input.known, usual=network.input.usual, headless=headless)


def _gives_embeddings(network: OnnxNetwork, path: Path) -> bool:
    outputs = network.session.get_outputs()
    if len(outputs) > 1 or not outputs[0].shape or outputs[0].shape[-1] not in EMBEDDING_WIDTHS:
        return False
    import onnx

    nodes = onnx.load(path, "protobuf", load_external_data=False).graph.node
    last = [node.op_type for node in nodes if outputs[0].name in node.output]
    named_so = bool(re.search("embed|feat", outputs[0].name))
    return named_so or last in (["BatchNormalization"], ["LpNormalization"])
