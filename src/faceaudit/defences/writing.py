"""Reaching a model's embeddings, and writing the model with a repair after them."""

from dataclasses import dataclass, replace
from pathlib import Path

import onnx

from faceaudit.data.output import atomic
from faceaudit.defences.onnx_editing import features_graph, read_graph, with_repair
from faceaudit.engine.outputs import main_output
from faceaudit.errors import InputError, first_line
from faceaudit.models.formats.onnx import DESCRIPTION, GraphDescription
from faceaudit.models.formats.safetensors import save_model
from faceaudit.models.loading import as_embedder, load_model
from faceaudit.models.model import Model, Preprocessing
from faceaudit.models.options import ModelOptions
from faceaudit.models.transport import Transport


@dataclass(frozen=True, eq=False)
class Repairable:
    """`embedder` gives what the repair takes: the embedding, or a classifier's features."""

    embedder: Model
    classifies: bool
    graph: onnx.ModelProto | None

    def write(self, out: Path, weights: Transport, preprocessing: Preprocessing, names: list[str]) -> None:
        if self.graph is None and not _is_onnx(out):
            architecture = self.embedder.architecture or ""
            save_model(self.embedder.network, out, architecture, preprocessing, names, repair=weights)
            return
        graph = self.graph or _exported(self.embedder, preprocessing, weights["output"].shape[1])
        repaired = with_repair(graph, weights, replaces_head=self.classifies and self.graph is not None)
        described = {entry.key: entry.value for entry in repaired.metadata_props}
        described[DESCRIPTION] = GraphDescription(
            preprocessing=preprocessing, class_names=names
        ).model_dump_json()
        onnx.helper.set_model_props(repaired, described)
        with atomic(out) as draft:
            draft.write_bytes(repaired.SerializeToString())


def repairable(model: Model, classes: int | None, out: Path, scratch: Path) -> Repairable:
    """`classes` is given for a classifier."""
    name = model.input.name
    advice = "Give its weights, or an ONNX graph that ends in a linear layer."
    if model.is_onnx:
        graph = read_graph(model.network.path)
        if not classes or model.headless:
            return Repairable(as_embedder(model), False, graph)
        if not (features := features_graph(graph)):
            raise InputError(
                f"The features of {name} cannot be reached, as it does not end in a linear layer. {advice}"
            )
        onnx.save(features, scratch / "features.onnx")
        loaded = load_model(scratch / "features.onnx", ModelOptions(), features=True)
        return Repairable(replace(loaded, input=model.input), True, graph)
    if not model.has_layers:
        raise InputError(f"The features of {name} cannot be reached, as its layers are hidden. {advice}")
    from faceaudit.models.heads import head_name, own_copy

    embedder = as_embedder(model)
    if classes and not model.headless:
        last = head_name(model.network)
        if last is None or len(model.network.get_submodule(last).weight) != classes:
            raise InputError(
                f"The features of {name} cannot be reached: no last linear layer has its {classes} classes. {advice}"
            )
        from torch import nn

        embedder = replace(model, network=own_copy(model.network), headless=True, class_names=None)
        embedder.network.set_submodule(last, nn.Identity())
    if not _is_onnx(out) and not model.is_rebuildable:
        raise InputError(
            f"{name} cannot be built again from weights alone. Give --out a name that ends in .onnx."
        )
    return Repairable(embedder, bool(classes), None)


def _is_onnx(out: Path) -> bool:
    return out.suffix.lower() == ".onnx"


def _exported(model: Model, preprocessing: Preprocessing, width: int) -> onnx.ModelProto:
    """The embedder's graph, declaring the output that it will have once it is repaired."""
    import torch

    from faceaudit.models.heads import own_copy

    class Embeddings(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = own_copy(model.network).float().cpu()

        def forward(self, pixels: torch.Tensor) -> torch.Tensor:
            return main_output(self.network(pixels), model).flatten(1)

    try:
        program = torch.onnx.export(
            Embeddings().eval(),
            (torch.zeros(2, 3, *preprocessing.size),),
            input_names=["input"],
            output_names=["output"],
            dynamic_shapes=[{0: "batch"}],
            verbose=False,
        )
    except Exception as error:  # the exporter's errors share no base class
        raise InputError(
            f"{model.input.name} could not be exported ({first_line(error)}). Export it to ONNX yourself, "
            f"and repair that."
        ) from error
    assert program
    graph = program.model_proto
    # The exporter notes where in whose source files each node came from.
    for part in (
        graph.graph,
        *graph.graph.node,
        *graph.graph.input,
        *graph.graph.output,
        *graph.graph.initializer,
    ):
        del part.metadata_props[:]
    del graph.graph.value_info[:]
    graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value = width
    return graph
