"""Fine-tuning a recogniser to give a clear face's embedding for the redacted one."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised
from faceaudit.models.heads import own_copy
from faceaudit.models.model import Model
from faceaudit.training.loop import Schedule, fit

_RATE, _TRANSFORMER_RATE = 1.2e-3, 1e-4
_SHARPNESS, _CONTRAST = 16.0, 0.1


def adapted(
    model: Model,
    batches: Iterable[tuple[np.ndarray, np.ndarray]],
    steps: int,
    targets: np.ndarray,
    runtime: Runtime,
) -> Model:
    """A trained copy. A batch is uint8 pictures (N, height, width, 3), and each one's row among the `targets`."""
    network = copy.deepcopy(own_copy(model.network)).float().requires_grad_(True)
    device = runtime.torch_device()
    count = Counter(type(layer) for layer in network.modules())
    batches = iter(batches)
    batches = chain([first := next(batches)], batches)
    convolutional = count[nn.Conv2d] > count[nn.Linear]
    if convolutional and 2 * count[nn.BatchNorm2d] <= count[nn.Conv2d]:
        pixels = torch.from_numpy(first[0]).permute(0, 3, 1, 2) / 255
        _restore_batch_norm(network, normalised(pixels, model.preprocessing))
    trained = _with_quick_gradients(network) if device.type == "cpu" else network
    wanted = torch.from_numpy(targets).to(device)
    centre = wanted.mean(dim=0)
    wanted = functional.normalize(wanted - centre)

    def loss(network: nn.Module, pictures: Tensor, rows: Tensor) -> Tensor:
        """Towards its own target, and away from the others in so far as the clear face is."""
        inputs = normalised(pictures / 255, model.preprocessing)
        outputs = main_output(network(inputs), model).flatten(1).float()
        with torch.autocast(device.type, enabled=False):
            cosines = functional.normalize(functional.normalize(outputs) - centre) @ wanted.T
            likely = functional.softmax(_SHARPNESS * wanted[rows] @ wanted.T, dim=1)
            contrast = functional.cross_entropy(_SHARPNESS * cosines, likely)
            return _CONTRAST * contrast - cosines.gather(1, rows[:, None]).mean()

    tensors = (
        (torch.from_numpy(pictures).permute(0, 3, 1, 2), torch.from_numpy(rows)) for pictures, rows in batches
    )
    schedule = Schedule(1, steps, _RATE if convolutional else _TRANSFORMER_RATE)
    with _seeded(runtime.seed, device):
        fit(trained, lambda _: tensors, schedule, runtime, loss, None)
    for layer in network.modules():
        vars(layer).pop("forward", None)
    return replace(model, network=network.cpu())


@contextmanager
def _seeded(seed: int, device: torch.device) -> Iterator[None]:
    """The caller's generators are left as they were. `torch.manual_seed` would reseed those of every GPU."""
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for one in accelerators:
            torch.get_device_module(one).set_rng_state(
                torch.Generator(one).manual_seed(seed).get_state(), one
            )
        yield


@torch.no_grad()
def _restore_batch_norm(network: nn.Module, inputs: Tensor) -> None:
    """Exporting folds it away, and without it only tiny steps are stable. On these inputs, it changes nothing."""
    convolutions = {name: layer for name, layer in network.named_modules() if isinstance(layer, nn.Conv2d)}
    moments: dict[nn.Module, tuple[Tensor, Tensor]] = {}
    hooks = [
        layer.register_forward_hook(
            lambda layer, _, out: moments.update({layer: torch.var_mean(out, (0, 2, 3))})
        )
        for layer in convolutions.values()
    ]
    network.eval()(inputs)
    for hook in hooks:
        hook.remove()
    for name, layer in convolutions.items():
        if layer in moments:
            variance, mean = moments[layer]
            norm = nn.BatchNorm2d(layer.out_channels)
            scale = (variance + norm.eps).sqrt()
            state = {"weight": scale, "bias": mean, "running_mean": mean, "running_var": variance}
            norm.load_state_dict(state, strict=False)
            network.set_submodule(name, nn.Sequential(layer, norm))


def _with_quick_gradients(network: nn.Module) -> nn.Module:
    """On a CPU, two kinds of layer with hardly any weights take two thirds of a step. They are frozen and sped up."""
    for layer in network.modules():
        if type(layer) is nn.PReLU:
            vars(layer)["forward"] = lambda x, layer=layer: _FrozenPReLU.apply(x, layer.weight.to(x.dtype))
        elif type(layer) is nn.Conv2d and _is_strided_depthwise(layer):
            vars(layer)["forward"] = lambda x, layer=layer: _FrozenDepthwise.apply(x, layer)
        else:
            continue
        layer.requires_grad_(False)
    return network


def _is_strided_depthwise(layer: nn.Conv2d) -> bool:
    geometry = (layer.kernel_size, layer.stride, layer.padding, layer.dilation)
    usual = geometry == ((3, 3), (2, 2), (1, 1), (1, 1))
    return usual and layer.groups == layer.in_channels == layer.out_channels and layer.padding_mode == "zeros"


class _FrozenPReLU(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, slope: Tensor) -> Tensor:
        context.save_for_backward(x, slope)
        return torch.prelu(x, slope)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        x, slope = context.saved_tensors
        rectified = torch.ops.aten.threshold_backward(gradient, x, 0)
        return torch.lerp(rectified, gradient, slope.view(-1, *[1] * (x.ndim - 2))), None


class _FrozenDepthwise(torch.autograd.Function):
    """The gradient is spread over the input's grid, and then convolved with no stride, which has a fast path."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: nn.Conv2d) -> Tensor:
        context.shape, context.weight = x.shape, layer.weight
        return nn.Conv2d.forward(layer, x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        spread = torch.empty(context.shape, dtype=gradient.dtype, memory_format=torch.channels_last).zero_()
        spread[:, :, ::2, ::2] = gradient
        flipped = context.weight.flip(2, 3).to(gradient.dtype)
        return functional.conv2d(spread, flipped, padding=1, groups=len(flipped)), None
