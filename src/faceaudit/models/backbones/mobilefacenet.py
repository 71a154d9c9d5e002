"""MobileFaceNet (Chen et al., 2018): inverted residuals, and a depthwise convolution in place of pooling."""

from torch import nn

from faceaudit.models.backbones.layers import Residual, State, convolution, how_many, named

_STAGES = (5, 1, 6, 1, 2)  # bottlenecks, from the paper's Table 1
_STRIDES = (2, 2, 1, 2, 1)


class _Builder:
    """Makes each convolution after the one before it, so that it knows its input's width."""

    def __init__(self, state: State) -> None:
        self.state, self.width = state, 3

    def unit(self, name: str, stride: int = 1, linear: bool = False, padded: bool = True) -> list[nn.Module]:
        layer = convolution(self.state, name, self.width, stride, padded)
        self.width = layer.out_channels
        return [layer, nn.BatchNorm2d(self.width), *([] if linear else [nn.PReLU(self.width)])]


def mobilefacenet(state: State) -> nn.Module:
    """As Xiaoccer's MobileFaceNet_Pytorch saves it."""
    make = _Builder(state)

    def block(name: str, stride: int = 1, linear: bool = False, padded: bool = True) -> nn.Module:
        layers = make.unit(f"{name}.conv", stride, linear, padded)
        return named(**dict(zip(("conv", "bn", "prelu"), layers, strict=False)))

    stem = {"conv1": block("conv1", 2), "dw_conv1": block("dw_conv1")}
    blocks = nn.Sequential()
    for stride in (step if not i else 1 for n, step in zip(_STAGES, _STRIDES, strict=True) for i in range(n)):
        name = f"blocks.{len(blocks)}.conv"
        branch = nn.Sequential(
            *make.unit(f"{name}.0"), *make.unit(f"{name}.3", stride), *make.unit(f"{name}.6", linear=True)
        )
        blocks.append(Residual(conv=branch) if stride == 1 else named(conv=branch))
    return named(
        **stem, blocks=blocks, conv2=block("conv2"), linear7=block("linear7", linear=True, padded=False),
        linear1=block("linear1", linear=True), flat=nn.Flatten(),
    )  # fmt: skip


def insightface_mobilefacenet(state: State) -> nn.Module:
    """As InsightFace's arcface_torch saves it, at any width and depth."""
    make = _Builder(state)

    def block(name: str, stride: int = 1, linear: bool = False, padded: bool = True) -> nn.Module:
        return named(layers=nn.Sequential(*make.unit(f"{name}.layers.0", stride, linear, padded)))

    def bottleneck(name: str, stride: int) -> nn.Module:
        part = f"{name}.layers"
        return nn.Sequential(block(f"{part}.0"), block(f"{part}.1", stride), block(f"{part}.2", linear=True))

    def stage(name: str) -> nn.Module:
        if f"{name}.layers.0.weight" in state:
            return block(name, 2 if name == "layers.0" else 1)
        if f"{name}.layers.0.layers.0.weight" in state:
            return named(layers=bottleneck(name, 2))
        depth = how_many(state, f"{name}.layers.{{}}.layers.0.layers.0.weight".format)
        units = (Residual(layers=bottleneck(f"{name}.layers.{index}", 1)) for index in range(depth))
        return named(layers=nn.Sequential(*units))

    stages = nn.Sequential(*(stage(f"layers.{index}") for index in range(8)))
    widened = block("conv_sep")
    pooling = block("features.layers.0", linear=True, padded=False)
    embedding = len(state["features.layers.2.weight"])
    linear = nn.Linear(make.width, embedding, bias=False)
    end = nn.Sequential(pooling, nn.Flatten(), linear, nn.BatchNorm1d(embedding))
    return named(layers=stages, conv_sep=widened, features=named(layers=end))
