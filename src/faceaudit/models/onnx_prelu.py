"""PReLU from plainer operators. ONNX Runtime's own branches on every number, which makes it slow."""

from pathlib import Path

_LARGEST = 2**30  # bytes; protobuf stops at twice that
_BROADCASTING_OPSET = 7


def with_plain_prelu(path: Path) -> bytes | None:
    """The graph with the very same outputs, if it has a PReLU and can be rewritten."""
    if path.stat().st_size > _LARGEST or b"PRelu" not in (stored := path.read_bytes()):
        return None
    import onnx
    from onnx.helper import make_node

    model = onnx.load_from_string(stored)
    graph = model.graph
    opset = max((entry.version for entry in model.opset_import if not entry.domain), default=0)
    # From memory, the files of weights beside the graph would not be found.
    if opset < _BROADCASTING_OPSET or any(tensor.external_data for tensor in graph.initializer):
        return None
    for index, node in reversed(list(enumerate(graph.node))):
        if node.op_type == "PRelu" and not node.domain:
            (x, slope), output = node.input, node.output[0]
            positive, negative, scaled = (
                f"{output}/prelu_{part}" for part in ("positive", "negative", "scaled")
            )
            node.CopyFrom(make_node("Add", [positive, scaled], [output]))
            graph.node.insert(index, make_node("Mul", [negative, slope], [scaled]))
            graph.node.insert(index, make_node("Sub", [x, positive], [negative]))
            graph.node.insert(index, make_node("Relu", [x], [positive]))
    return model.SerializeToString()
