"""What the backbones share."""

from collections import OrderedDict
from collections.abc import Callable, Mapping
from itertools import count

from torch import Tensor, nn

type State = Mapping[str, Tensor]


def named(**layers: nn.Module) -> nn.Sequential:
    """The layers, run in the order given."""
    return nn.Sequential(OrderedDict(layers))


def how_many(state: State, key_of: Callable[[int], str]) -> int:
    """The length of a numbered run of blocks."""
    return next(index for index in count() if key_of(index) not in state)


def convolution(state: State, name: str, inputs: int, stride: int = 1, padded: bool = True) -> nn.Conv2d:
    """With the width, kernel and groups of the stored weight."""
    outputs, per_group, height, width = state[f"{name}.weight"].shape
    padding = (height // 2, width // 2) if padded else (0, 0)
    groups = inputs // per_group
    return nn.Conv2d(inputs, outputs, (height, width), stride, padding, groups=groups, bias=False)


class Residual(nn.Module):
    """Adds its input to the output of its one branch."""

    def __init__(self, **branch: nn.Module) -> None:
        super().__init__()
        ((self._name, layers),) = branch.items()
        self.add_module(self._name, layers)

    def forward(self, x: Tensor) -> Tensor:
        return x + getattr(self, self._name)(x)
