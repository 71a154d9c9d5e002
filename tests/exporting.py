"""Small networks as ONNX files."""

import torch


def export(network, inputs, path, free_batch=False, **keywords):
    shapes = [{0: "batch"}] if free_batch else None
    program = torch.onnx.export(network.eval(), (inputs,), dynamic_shapes=shapes, verbose=False, **keywords)
    program.save(path, external_data=False)
    return path
