"""Training on several processes as if they were one: each holds a share of every batch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from faceaudit.execution.distributed import processes


def shared(network: nn.Module) -> nn.Module:
    """The network, with its gradients averaged over the processes."""
    if processes() == 1:
        return network
    return nn.parallel.DistributedDataParallel(network, broadcast_buffers=False)


def over_whole_batch(mean_loss: Callable[[], Tensor], share: int) -> Tensor:
    """The loss of the whole batch, from one that sees this process's `share` of its pictures."""
    if processes() == 1:
        return mean_loss()
    with _SharedBatchNorm():
        loss = mean_loss()
    total, pictures = _Sum.apply(torch.stack([loss * share, loss.new_tensor(share)]))
    return total / pictures


class _Sum(torch.autograd.Function):
    """Over the processes. Each one's loss depends on every part, so the gradients are summed too."""

    @staticmethod
    def forward(context: Any, part: Tensor) -> Tensor:
        total = part.clone()
        torch.distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        return _Sum.forward(context, *gradients)


class _SharedBatchNorm(TorchFunctionMode):
    """torch's own SyncBatchNorm runs on GPUs only, and drops the activation that timm builds into the layer."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        sharing = function is nn.functional.batch_norm and kwargs["training"]
        return (_batch_norm if sharing else function)(*args, **kwargs or {})


def _batch_norm(
    inputs: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None,
    bias: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    axes = [0, *range(2, inputs.ndim)]
    variance, mean = (x.double() for x in torch.var_mean(inputs.float(), axes, correction=0))
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean**2])
    count, first, second = _Sum.apply(moments * (inputs.numel() // len(mean)))
    mean = first / count
    variance = second / count - (first / count) ** 2
    if running_mean is not None and running_var is not None:
        running_mean.lerp_(mean.detach().float(), momentum)
        running_var.lerp_((variance * count / (count - 1)).detach().float(), momentum)
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * scale
    shape = (-1, *[1] * (inputs.ndim - 2))
    return (inputs * scale.float().view(shape) + shift.float().view(shape)).to(inputs.dtype)
