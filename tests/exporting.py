"""Small networks as ONNX files."""

import onnx
import torch


def export(network, inputs, path, free_batch=False, **keywords):
    shapes = [{0: "batch"}] if free_batch else None
    program = torch.onnx.export(network.eval(), (inputs,), dynamic_shapes=shapes, verbose=False, **keywords)
    program.save(path, external_data=False)
    return path


def write_graph(folder, text):
    """`text` is a graph in ONNX's own notation, from its inputs to its last node."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g ({text} }}')
    onnx.save(model, folder / "graph.onnx")
    return folder / "graph.onnx"
