"""Networks by name: torchvision's first, then timm's."""

import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

from torch import nn

from faceaudit.errors import InputError, first_line
from faceaudit.models.small import small_cnn

type Builder = Callable[..., nn.Module]

# A weight that gives a family away, and the members to try. Names and shapes do not identify every
# network (timm's resnetblur18 has resnet18's), so only the common ones are listed.
FAMILIES = {
    "layer1.0.conv2.fc1.weight": "timm/resnest101e timm/resnest50d timm/resnest26d timm/resnest200e",
    "layer1.0.se.fc1.weight": "timm/seresnet50 timm/seresnext50_32x4d",
    "conv1.6.weight": "timm/resnet18d timm/resnet34d timm/resnet50d timm/resnet101d",
    "layer1.0.conv1.weight": "resnet18 resnet34 resnet50 resnet101 resnet152 resnext50_32x4d "
    "resnext101_32x8d resnext101_64x4d wide_resnet50_2 wide_resnet101_2",
    "features.conv0.weight": "densenet121 densenet169 densenet201 densenet161",
    "stage2.0.branch1.0.weight": "shufflenet_v2_x1_0 shufflenet_v2_x0_5 shufflenet_v2_x1_5 shufflenet_v2_x2_0",
    "features.1.conv.0.0.weight": "mobilenet_v2",
    "features.1.block.0.0.weight": "mobilenet_v3_large mobilenet_v3_small",
    "features.1.0.block.0.0.weight": "efficientnet_b0 efficientnet_b1 efficientnet_b2 efficientnet_b3 "
    "efficientnet_b4 efficientnet_v2_s efficientnet_v2_m",
    "features.1.0.layer_scale": "convnext_tiny convnext_small convnext_base",
    "features.1.0.attn.qkv.weight": "swin_t swin_s swin_b",
    "class_token": "vit_b_16 vit_b_32 vit_l_16",
    "classifier.6.weight": "vgg16 vgg19 vgg16_bn vgg19_bn vgg11 vgg13 alexnet",
    "conv_stem.weight": "timm/efficientnet_b0 timm/mobilenetv3_large_100 timm/mobilenetv2_100",
    "stages.0.blocks.0.conv_dw.weight": "timm/convnext_tiny timm/convnext_small timm/convnext_base",
    "cls_token": "timm/vit_tiny_patch16_224 timm/vit_small_patch16_224 timm/vit_base_patch16_224",
    "11.weight": "small-cnn",
}


def builder(name: str) -> Builder:
    """What builds the named network with random weights. `timm/NAME` passes over torchvision's."""
    if name == "small-cnn":
        return small_cnn
    import torchvision

    if name.lower() in torchvision.models.list_models(torchvision.models):
        return partial(torchvision.models.get_model, name)
    import timm

    plain = name.removeprefix("timm/").lower()
    # A name with a source in it, such as hf-hub:..., would make timm fetch what a file asks for.
    if ":" not in plain and timm.is_model(plain):
        return partial(timm.create_model, plain)
    raise InputError(
        f"`{name}` is not a torchvision or timm architecture. Check the spelling, or give your own with "
        "--arch file.py:factory --trust-model."
    )


def run_factory(name: str, trusted: bool) -> Callable[..., object]:
    """What `package.module:function` or `file.py:function` returns when it is called with no arguments."""
    if not trusted:
        raise InputError(f"{name} is Python code. Pass --trust-model to run it.")
    home, _, function = name.rpartition(":")
    # An installed command does not look in the working folder, and a file may import its neighbours.
    folder = str(Path(home).resolve().parent if home.endswith(".py") else Path.cwd())
    sys.path.append(folder)
    try:
        return (_module_in(Path(home)).__dict__[function] if home.endswith(".py") else resolve_name(name))()
    except Exception as error:
        raise InputError(
            f"{name} built no network ({first_line(error)}). It must be importable and take no arguments."
        ) from error
    finally:
        sys.path.remove(folder)


def _module_in(file: Path) -> ModuleType:
    module = sys.modules[f"faceaudit_factory_{file.stem}"] = ModuleType(f"faceaudit_factory_{file.stem}")
    module.__file__ = str(file)
    SourceFileLoader(module.__name__, str(file)).exec_module(module)
    return module
