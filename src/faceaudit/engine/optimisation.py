"""Faster forms of a network that compute the same thing."""

import copy
import re
from collections import Counter

import torch
from torch import fx, nn
from torch.nn.utils import fuse_conv_bn_weights

from faceaudit.models.heads import head_name
from faceaudit.models.repaired import RepairLayer


class _Tracer(fx.Tracer):
    def is_leaf_module(self, layer: nn.Module, name: str) -> bool:
        return isinstance(layer, RepairLayer) or super().is_leaf_module(layer, name)


@torch.no_grad()
def traced(network: nn.Module) -> fx.GraphModule | None:
    """The network as a graph with batch norm folded into its convolutions, or None if it cannot be.

    The network itself is folded too, and still computes the same.
    """
    names = [name for name, _ in (*network.named_modules(), *network.state_dict().items())]
    # torch.fx writes layer names into Python source, so a name from a file could be run as code.
    if not all(re.fullmatch(r"[\w.]*", name) for name in names):
        return None
    if any(layer._forward_hooks or layer._forward_pre_hooks for layer in network.modules()):
        return None  # tracing would drop them
    try:
        graph = fx.GraphModule(network, _Tracer().trace(network))
    except Exception:  # any control flow that depends on the input
        return None
    calls = Counter(node.target for node in graph.graph.nodes if node.op == "call_module")
    # A layer that is used twice cannot be folded for one use without changing the other.
    layers = {
        node: graph.get_submodule(node.target)
        for node in graph.graph.nodes
        if node.op == "call_module" and calls[node.target] == 1
    }
    for node, norm in layers.items():
        source = next(iter(node.all_input_nodes), node)
        convolution = layers.get(source)
        if (
            type(norm) is nn.BatchNorm2d
            and type(convolution) is nn.Conv2d
            and norm.running_mean is not None
            and norm.running_var is not None
            and len(source.users) == 1
        ):
            # In place, where torch.fx's own `fuse` would keep a second copy of every weight.
            statistics = (norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias)
            folded = fuse_conv_bn_weights(convolution.weight, convolution.bias, *statistics)
            convolution.weight, convolution.bias = folded
            network.set_submodule(node.target, nn.Identity())
            node.replace_all_uses_with(source)
            graph.graph.erase_node(node)
    graph.delete_all_unused_submodules()
    graph.recompile()
    return graph


def halved(network: nn.Module, dtype: torch.dtype) -> nn.Module:
    """A 16-bit copy. The head stays in float32, or close logits would round to ties, and so do the layers after it."""
    name, layers = head_name(network), dict(network.named_modules())
    reduced = copy.deepcopy(network).to(dtype)
    for later in list(layers)[list(layers).index(name) if name else -1 :]:
        if later == name or isinstance(layers[later], nn.BatchNorm1d | RepairLayer):
            exact = copy.deepcopy(layers[later])
            exact.register_forward_pre_hook(lambda _, inputs: (inputs[0].float(),))
            reduced.set_submodule(later, exact)
    return reduced


def suit_channels_last(graph: fx.GraphModule) -> bool:
    """Whether the graph can run in that layout, once its `view`s, which fail there, have become `reshape`s."""
    views = [node for node in graph.graph.nodes if node.op == "call_method" and node.target == "view"]
    for view in views:
        # A reshape may copy, which matters if the source is used again or a type is given.
        users = [user for user in view.all_input_nodes[0].users if user.target not in ("size", getattr)]
        if len(users) > 1 or view.kwargs or any(isinstance(given, torch.dtype) for given in view.args):
            return False
    for view in views:
        view.target = "reshape"
    graph.recompile()
    return True
