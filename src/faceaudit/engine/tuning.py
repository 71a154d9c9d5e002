"""Faster copies of a network that compute the same thing."""

import copy
import re

import torch
from torch import fx, nn
from torch.fx.experimental.optimization import fuse

from faceaudit.models.heads import head_name


def traced(network: nn.Module) -> fx.GraphModule | None:
    """The network as a graph with batch norm folded into its convolutions, or None if it cannot be."""
    names = [name for name, _ in (*network.named_modules(), *network.state_dict().items())]
    # torch.fx writes layer names into Python source, so a name from a file could be run as code.
    if not all(re.fullmatch(r"[\w.]*", name) for name in names):
        return None
    if any(layer._forward_hooks or layer._forward_pre_hooks for layer in network.modules()):
        return None  # tracing would drop them
    try:
        graph = fx.symbolic_trace(network)
    except Exception:  # any control flow that depends on the input
        return None
    called = [node.target for node in graph.graph.nodes if node.op == "call_module"]
    convolutions = [name for name in called if isinstance(graph.get_submodule(str(name)), nn.Conv2d)]
    if len(set(convolutions)) < len(convolutions):
        return graph  # folding one use of a shared convolution would change the others
    return fuse(graph, inplace=True, no_trace=True)  # type: ignore[return-value]


def halved(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A 16-bit copy. The head stays in float32, or close logits would round to ties."""
    name = head_name(network)
    reduced = copy.deepcopy(network).to(dtype)
    if name:
        head = copy.deepcopy(network.get_submodule(name))
        head.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
        reduced.set_submodule(name, head)
    return reduced
