"""A network's ends: the wrappers around it, and its last linear layer, whose size depends on the people."""

import copy
from dataclasses import replace
from typing import Any

import torch
from torch import nn

from faceaudit.models.model import EMBEDDING_WIDTHS, Model


def unwrapped(network: nn.Module) -> nn.Module:
    """The module inside the wrappers for data parallelism and for `torch.compile`."""
    if isinstance(network, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(network.module)
    return unwrapped(network.get_submodule("_orig_mod")) if hasattr(network, "_orig_mod") else network


@torch.no_grad()
def own_copy(network: nn.Module) -> nn.Module:
    """A module that can be moved and restructured. It shares the weights' memory, so replace them rather than write."""
    shared: dict[int, Any] = {
        id(weight): nn.Parameter(weight.data, requires_grad=False) for weight in network.parameters()
    }
    # Pruning and weight norm leave a computed weight on the layer, which torch refuses to copy.
    computed = [
        x for layer in network.modules() for x in vars(layer).values() if torch.is_tensor(x) and not x.is_leaf
    ]
    shared |= {id(tensor): tensor.detach() for tensor in computed}
    return copy.deepcopy(unwrapped(network), shared)


def head_name(network: nn.Module) -> str | None:
    linear = [name for name, layer in network.named_modules() if isinstance(layer, nn.Linear)]
    return linear[-1] if linear else None


def ends_in_embedding(network: nn.Module) -> bool:
    """ArcFace and its kin end in batch norm, which no class head does."""
    return isinstance(list(network.modules())[-1], nn.BatchNorm1d)


def without_head(model: Model, width: int | None = None) -> Model:
    """The model's embeddings, which are `width` wide if that is known.

    Only a known architecture's last layer can be taken for a class head, and not if it has an embedding's width.
    """
    name = head_name(model.network)
    if name is None or model.architecture is None:
        return model
    outputs = len(model.network.get_submodule(name).weight)
    usual = outputs in EMBEDDING_WIDTHS and outputs != model.people and not model.class_names
    if outputs == width if width else usual:
        return model
    network = own_copy(model.network)
    network.set_submodule(name, nn.Identity())
    return replace(model, network=network, headless=True, class_names=None)
