"""The face backbones, the weight that gives each away, and how its authors feed it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import nn

from faceaudit.models.backbones.edgeface import edgeface
from faceaudit.models.backbones.improved_resnet import input_size, ir, iresnet
from faceaudit.models.backbones.inception_resnet import inception_resnet
from faceaudit.models.backbones.layers import State
from faceaudit.models.backbones.mobilefacenet import insightface_mobilefacenet, mobilefacenet


@dataclass(frozen=True)
class FaceBackbone:
    marker: str  # a regular expression
    build: Callable[[State], nn.Module]
    size: Callable[[State], tuple[int, int]]
    usual: dict[str, Any] = field(default_factory=dict)  # beyond aligned RGB from −1 to 1


def _ir_size(state: State) -> tuple[int, int]:
    return input_size(state["output_layer.3.weight"], state["output_layer.0.weight"])


def _mobile_size(state: State) -> tuple[int, int]:
    height, width = state["linear7.conv.weight"].shape[2:]
    return 16 * height, 16 * width


_BY_128 = {"std": (128 / 255,) * 3}

BACKBONES = {
    "iresnet": FaceBackbone(
        "layer1.0.prelu.weight", iresnet, lambda state: input_size(state["fc.weight"], state["bn2.weight"])
    ),
    "insightface-mobilefacenet": FaceBackbone(
        "conv_sep.layers.0.weight", insightface_mobilefacenet, lambda _: (112, 112)
    ),
    "adaface-ir": FaceBackbone("body.0.res_layer.2.running_mean", ir, _ir_size, {"bgr": True}),
    # The same layers, so only --arch reaches it here. `models/cvlface.py` knows its files by their names.
    "cvlface-ir": FaceBackbone("body.0.res_layer.2.running_mean", ir, _ir_size),
    "evolve-ir": FaceBackbone("body.0.res_layer.4.running_mean", ir, _ir_size),
    "inception-resnet-v1": FaceBackbone(
        "repeat_1.0.branch0.conv.weight", inception_resnet, lambda _: (160, 160), {**_BY_128, "align": "box"}
    ),
    "edgeface": FaceBackbone("stages.1.blocks.[12].norm_xca.weight", edgeface, lambda _: (112, 112)),
    "mobilefacenet": FaceBackbone("linear7.conv.weight", mobilefacenet, _mobile_size, _BY_128),
}
