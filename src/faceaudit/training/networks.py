"""The network that training starts from."""

from dataclasses import replace
from pathlib import Path

from torch import nn

from faceaudit.errors import InputError
from faceaudit.models.architectures import builder
from faceaudit.models.heads import head_name
from faceaudit.models.hub import is_hub_id
from faceaudit.models.loading import load_model
from faceaudit.models.model import Model
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Input

DEFAULT_START = "timm/resnet18.a1_in1k"


def start_network(start: str, classes: int) -> Model:
    """A network with a new head for `classes`; its `preprocessing` is what its weights are used to.

    A hub id, a timm folder or a file of weights is fine-tuned. A bare architecture starts at random.
    """
    bare_timm_name = start.startswith("timm/") and "." not in start
    if (bare_timm_name or not is_hub_id(start)) and not Path(start).exists():
        given = Input(role="model", name=start, sha256=None, files=0)
        return Model(builder(start)(num_classes=classes), given, "random", start)
    model = load_model(start, ModelOptions())
    name = head_name(model.network) if model.can_start_training and not model.headless else None
    if name is None:
        raise InputError(
            f"Training cannot start from {start}. Give a torchvision or timm classifier's weights, a timm id "
            f"such as {DEFAULT_START}, or an architecture's name."
        )
    model.network.set_submodule(name, nn.Linear(model.network.get_submodule(name).in_features, classes))
    return replace(model, class_names=None)
