"""EdgeFace (George et al., 2024): timm's EdgeNeXt, whose last layer gives the embedding."""

from torch import nn

from faceaudit.models.backbones.layers import State, named

_BY_WIDTH = {24: "xx_small", 32: "x_small", 48: "small", 80: "base"}


def edgeface(state: State) -> nn.Module:
    """Any linear layer may be stored as two of low rank."""
    import timm

    embedding = len(state["head.fc.weight" if "head.fc.weight" in state else "head.fc.linear2.weight"])
    network = timm.create_model(f"edgenext_{_BY_WIDTH[len(state['stem.0.weight'])]}", num_classes=embedding)
    for name in (key.removesuffix(".linear1.weight") for key in state if key.endswith(".linear1.weight")):
        rank, inputs = state[f"{name}.linear1.weight"].shape
        outputs = len(state[f"{name}.linear2.weight"])
        second = nn.Linear(rank, outputs, bias=f"{name}.linear2.bias" in state)
        network.set_submodule(name, named(linear1=nn.Linear(inputs, rank, bias=False), linear2=second))
    return network
