"""ArcFace's ResNet (Deng et al., 2019): units of BN, convolution, PReLU, strided convolution and BN."""

from torch import Tensor, nn

from faceaudit.models.backbones.layers import State, convolution, how_many, named


class _InsightFaceUnit(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.bn1, self.bn2, self.bn3 = map(nn.BatchNorm2d, (inputs, width, width))
        self.conv1 = nn.Conv2d(inputs, width, 3, 1, 1, bias=False)
        self.prelu = nn.PReLU(width)
        self.conv2 = nn.Conv2d(width, width, 3, stride, 1, bias=False)
        self.downsample = _projection(inputs, width, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return self.downsample(x) + self.bn3(self.conv2(self.prelu(self.bn2(self.conv1(self.bn1(x))))))


def _projection(inputs: int, width: int, stride: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width))


def iresnet(state: State) -> nn.Module:
    """As InsightFace's arcface_torch saves it, at any depth."""
    stages = {}
    for stage, (inputs, width) in enumerate([(64, 64), (64, 128), (128, 256), (256, 512)], start=1):
        depth = how_many(state, f"layer{stage}.{{}}.conv1.weight".format)
        rest = (_InsightFaceUnit(width, width, 1) for _ in range(depth - 1))
        stages[f"layer{stage}"] = nn.Sequential(_InsightFaceUnit(inputs, width, 2), *rest)
    embedding, flat = state["fc.weight"].shape
    return named(
        conv1=nn.Conv2d(3, 64, 3, 1, 1, bias=False), bn1=nn.BatchNorm2d(64), prelu=nn.PReLU(64), **stages,
        bn2=nn.BatchNorm2d(512), flat=nn.Flatten(), fc=nn.Linear(flat, embedding), features=nn.BatchNorm1d(embedding),
    )  # fmt: skip


class _Excitation(nn.Module):
    """Squeeze and excitation (Hu et al., 2018)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.fc1 = nn.Conv2d(width, width // 16, 1, bias=False)
        self.fc2 = nn.Conv2d(width // 16, width, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.fc2(self.fc1(x.mean((2, 3), keepdim=True)).relu()).sigmoid()


class _IrUnit(nn.Module):
    """The branch is read off the weights: it differs between the repositories, and in their deepest networks."""

    def __init__(self, state: State, name: str, inputs: int, first: bool) -> None:
        super().__init__()
        branch = f"{name}.res_layer"
        stride = 2 if first or f"{name}.shortcut_layer.0.weight" in state else 1
        parts = [f"{branch}.{index}" for index in range(how_many(state, f"{branch}.{{}}.weight".format))]
        self.res_layer, self.width = nn.Sequential(), inputs
        for part in parts:
            if state[f"{part}.weight"].ndim == 4:
                step = stride if part == parts[-2] else 1
                self.res_layer.append(convolution(state, part, self.width, step))
                self.width = len(state[f"{part}.weight"])
            else:
                self.res_layer.append((nn.BatchNorm2d if f"{part}.bias" in state else nn.PReLU)(self.width))
        for last in ("se_block", str(len(parts))):
            if f"{branch}.{last}.fc1.weight" in state:
                self.res_layer.add_module(last, _Excitation(self.width))
        same = self.width == inputs
        self.shortcut_layer = nn.MaxPool2d(1, stride) if same else _projection(inputs, self.width, stride)

    def forward(self, x: Tensor) -> Tensor:
        return self.shortcut_layer(x) + self.res_layer(x)


def ir(state: State) -> nn.Module:
    """As AdaFace and face.evoLVe save it, at any depth, with or without squeeze and excitation."""
    body, width = nn.Sequential(), 64
    for index in range(how_many(state, "body.{}.res_layer.0.weight".format)):
        body.append(unit := _IrUnit(state, f"body.{index}", width, first=not index))
        width = unit.width
    embedding, flat = state["output_layer.3.weight"].shape
    last = nn.BatchNorm1d(embedding, affine="output_layer.4.weight" in state)
    return named(
        input_layer=nn.Sequential(nn.Conv2d(3, 64, 3, 1, 1, bias=False), nn.BatchNorm2d(64), nn.PReLU(64)),
        body=body,
        output_layer=nn.Sequential(
            nn.BatchNorm2d(width), nn.Identity(), nn.Flatten(), nn.Linear(flat, embedding), last
        ),
    )


def input_size(linear: Tensor, norm: Tensor) -> tuple[int, int]:
    """The last map is a sixteenth of the picture's side, and the linear layer takes all of it."""
    side = 16 * round((linear.shape[1] / len(norm)) ** 0.5)
    return side, side
