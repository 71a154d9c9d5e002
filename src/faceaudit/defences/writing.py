"""Reaching a model's embeddings, and writing a repair: after them in the model, or by itself."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import onnx

from faceaudit.data.output import atomic
from faceaudit.defences.onnx_editing import features_graph, read_graph, with_repair
from faceaudit.engine.inference import Engine
from faceaudit.engine.outputs import main_name, main_output, named_outputs
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, first_line, some
from faceaudit.execution.progress import note
from faceaudit.models.formats.onnx import DESCRIPTION, GraphDescription
from faceaudit.models.formats.safetensors import save_model
from faceaudit.models.loading import as_embedder, load_model
from faceaudit.models.model import Model, Preprocessing
from faceaudit.models.options import ModelOptions
from faceaudit.models.transport import Transport
from faceaudit.recognition.preprocessing import usable_sizes

_OPSET = 13  # the first whose Softmax is along one axis, so that old runtimes can serve a map


@dataclass(frozen=True, eq=False)
class Repairable:
    """`embedder` gives what the repair takes: the embedding, or a classifier's features."""

    embedder: Model
    classifies: bool
    graph: onnx.ModelProto | None
    output: str = "output"  # the graph's that is repaired

    def write(self, out: Path, weights: Transport, preprocessing: Preprocessing, names: list[str]) -> None:
        if self.graph is None and not is_onnx_name(out):
            architecture = self.embedder.architecture or ""
            save_model(self.embedder.network, out, architecture, preprocessing, names, repair=weights)
            return
        graph = self.graph or _exported(self.embedder, preprocessing, weights["output"].shape[1])
        repaired = with_repair(
            graph, self.output, weights, replaces_head=self.classifies and self.graph is not None
        )
        described = {entry.key: entry.value for entry in repaired.metadata_props}
        described[DESCRIPTION] = GraphDescription(
            preprocessing=preprocessing, class_names=names
        ).model_dump_json()
        onnx.helper.set_model_props(repaired, described)
        with atomic(out) as draft:
            draft.write_bytes(repaired.SerializeToString())


def write_map(weights: Transport, out: Path, arrays: Path) -> None:
    """The repair by itself, from the model's outputs to the repaired ones: as an ONNX graph, and as its arrays."""
    widths = {"input": len(weights["project"]), "output": weights["output"].shape[1]}
    takes, gives = (
        [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width])]
        for name, width in widths.items()
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Identity", ["input"], ["output"])], "repair", takes, gives
    )
    plain = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", _OPSET)])
    with atomic(out) as draft:
        draft.write_bytes(with_repair(plain, "output", weights, replaces_head=False).SerializeToString())
    with atomic(arrays) as draft:
        np.savez(draft, **weights)


def repairable(model: Model, classes: int | None, out: Path, scratch: Path) -> Repairable:
    """Of a graph or a module with layers. `classes` is given for a classifier."""
    name = model.input.name
    advice = (
        "Give its weights, an ONNX graph that ends in a linear layer, or its recorded logits with --outputs."
    )
    if model.is_onnx:
        outputs = [output.name for output in model.network.session.get_outputs()]
        main = outputs[0] if len(outputs) == 1 else _audited_output(model if classes else as_embedder(model))
        graph = read_graph(model.network.path, main)
        _tell_of_removed(set(outputs) - {output.name for output in graph.graph.output})
        if not classes or model.headless:
            return Repairable(as_embedder(model), False, graph, main)
        if not (features := features_graph(graph, main)):
            raise InputError(
                f"The features of {name} cannot be reached, as it does not end in a linear layer. {advice}"
            )
        onnx.save(features, scratch / "features.onnx")
        loaded = load_model(scratch / "features.onnx", ModelOptions(), features=True)
        return Repairable(replace(loaded, input=model.input), True, graph, main)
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
    if not is_onnx_name(out) and not model.is_rebuildable:
        raise InputError(
            f"{name} cannot be built again from weights alone. Give --out a name that ends in .onnx."
        )
    return Repairable(embedder, bool(classes), None)


def _audited_output(model: Model) -> str:
    engine = Engine(model, Runtime("cpu"))
    fed = replace(model.preprocessing, size=usable_sizes(engine)[0][0])
    name = main_name(named_outputs(engine.returned(np.zeros((*fed.size, 3), np.uint8), fed)), model)
    assert name  # or no size would have been usable
    return name


def _tell_of_removed(outputs: set[str]) -> None:
    if outputs:
        note(
            f"The repaired model leaves out the outputs {some(f'`{name}`' for name in sorted(outputs))}, which would "
            "tell what the repair hides."
        )


def is_onnx_name(out: Path) -> bool:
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
        embeddings, pixels = Embeddings().eval(), torch.zeros(2, 3, *preprocessing.size)
        parts = named_outputs(embeddings.network(pixels))
        _tell_of_removed(set(parts) - {main_name(parts, model)})
        program = torch.onnx.export(
            embeddings,
            (pixels,),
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
    body = graph.graph
    for part in (body, *body.node, *body.input, *body.output, *body.initializer):
        del part.metadata_props[:]
    del body.value_info[:]
    body.output[0].type.tensor_type.shape.dim[1].dim_value = width
    return graph
