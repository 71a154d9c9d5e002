"""Inception-ResNet-v1 (Szegedy et al., 2017), as facenet-pytorch saves it."""

import torch
from torch import Tensor, nn

from faceaudit.models.backbones.layers import State, convolution, how_many, named

_EPS = 1e-3  # TensorFlow's, where the weights were trained


def _unit(state: State, name: str, stride: int = 1, padded: bool = True) -> nn.Module:
    outputs, inputs = state[f"{name}.conv.weight"].shape[:2]
    layer = convolution(state, f"{name}.conv", inputs, stride, padded)
    return named(conv=layer, bn=nn.BatchNorm2d(outputs, _EPS), relu=nn.ReLU())


def _branch(state: State, name: str, stride: int) -> nn.Module:
    """Its last layer takes the stride, unpadded. A branch with no weights pools."""
    if f"{name}.conv.weight" in state:
        return _unit(state, name, stride, stride == 1)
    if not (depth := how_many(state, f"{name}.{{}}.conv.weight".format)):
        return nn.MaxPool2d(3, stride)
    first = (_unit(state, f"{name}.{index}") for index in range(depth - 1))
    return nn.Sequential(*first, _unit(state, f"{name}.{depth - 1}", stride, stride == 1))


class _Branches(nn.Module):
    def __init__(self, state: State, name: str, branches: int, stride: int) -> None:
        super().__init__()
        self._names = [f"branch{index}" for index in range(branches)]
        for branch in self._names:
            self.add_module(branch, _branch(state, f"{name}.{branch}", stride))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([getattr(self, branch)(x) for branch in self._names], dim=1)


class _Block(_Branches):
    def __init__(self, state: State, name: str, branches: int, scale: float, rectified: bool = True) -> None:
        super().__init__(state, name, branches, 1)
        outputs, inputs = state[f"{name}.conv2d.weight"].shape[:2]
        self.conv2d = nn.Conv2d(inputs, outputs, 1)
        self._scale = scale
        self._rectified = rectified

    def forward(self, x: Tensor) -> Tensor:
        x = x + self._scale * self.conv2d(super().forward(x))
        return x.relu() if self._rectified else x


def inception_resnet(state: State) -> nn.Module:
    def stem(name: str, stride: int = 1) -> nn.Module:
        return _unit(state, f"conv2d_{name}", stride, padded=name == "2b")

    def repeated(name: str, times: int, branches: int, scale: float) -> nn.Module:
        return nn.Sequential(*(_Block(state, f"{name}.{index}", branches, scale) for index in range(times)))

    embedding, width = state["last_linear.weight"].shape
    return named(
        conv2d_1a=stem("1a", 2), conv2d_2a=stem("2a"), conv2d_2b=stem("2b"), pool=nn.MaxPool2d(3, 2),
        conv2d_3b=stem("3b"), conv2d_4a=stem("4a"), conv2d_4b=stem("4b", 2),
        repeat_1=repeated("repeat_1", 5, 3, 0.17), mixed_6a=_Branches(state, "mixed_6a", 3, 2),
        repeat_2=repeated("repeat_2", 10, 2, 0.1), mixed_7a=_Branches(state, "mixed_7a", 4, 2),
        repeat_3=repeated("repeat_3", 5, 2, 0.2), block8=_Block(state, "block8", 2, 1.0, rectified=False),
        mean=nn.AdaptiveAvgPool2d(1), flat=nn.Flatten(),
        last_linear=nn.Linear(width, embedding, bias=False), last_bn=nn.BatchNorm1d(embedding, _EPS),
    )  # fmt: skip
