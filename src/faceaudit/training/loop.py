"""The one training loop."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn

from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import progress
from faceaudit.training import parallel
from faceaudit.training.checkpoint import Checkpoint

# The batches of one epoch, given its number. Seeding by that number makes a resumed run equal a whole one.
type EpochBatches = Callable[[int], Iterable[tuple[Tensor, Tensor]]]
type Loss = Callable[[nn.Module, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Schedule:
    epochs: int
    steps: int  # batches per epoch
    rate: float = 2e-3
    optimiser: Literal["adamw", "sgd"] = "adamw"
    weight_decay: float = 0.05
    # Epochs after which the rate falls to a tenth. None means a short warm-up and a cosine decay.
    drops: tuple[int, ...] | None = None

    def rate_at(self, step: int) -> float:
        if self.drops is not None:
            return self.rate * 0.1 ** sum(step >= drop * self.steps for drop in self.drops)
        done = (step + 0.5) / (self.epochs * self.steps)
        return self.rate * min(done / 0.1, 1.0) * (1 + math.cos(math.pi * done)) / 2


def fit(
    network: nn.Module,
    batches: EpochBatches,
    schedule: Schedule,
    runtime: Runtime,
    loss: Loss,
    checkpoint: Checkpoint | None,
) -> None:
    """Train the parameters that require a gradient, in place. The network ends in evaluation mode."""
    device = runtime.torch_device()
    # bfloat16 has float32's range, so unlike float16 it needs no loss scaling.
    halve = runtime.reduced_dtype() is not None and (
        device.type == "cpu"
        or (device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False))
    )
    memory = torch.channels_last
    network.to(device, memory_format=memory).train()  # type: ignore[call-overload]
    optimiser = _optimiser(network, schedule)
    finished = checkpoint.restore(network, optimiser) if checkpoint else 0
    shared = parallel.shared(network)
    with progress("Training", schedule.epochs * schedule.steps) as advance:
        advance(finished * schedule.steps)
        for epoch in range(finished, schedule.epochs):
            for step, (inputs, targets) in enumerate(batches(epoch), start=epoch * schedule.steps):
                for group in optimiser.param_groups:
                    group["lr"] = schedule.rate_at(step)
                layout = memory if inputs.ndim == 4 else torch.contiguous_format
                with torch.autocast(device.type, torch.bfloat16, enabled=halve):
                    mine = partial(loss, shared, inputs.to(device, memory_format=layout), targets.to(device))
                    value = parallel.over_whole_batch(mine, len(targets))
                if not math.isfinite(current := value.item()):
                    raise InputError(
                        f"Training diverged in epoch {epoch + 1}: the loss is {current}. Lower --learning-rate."
                    )
                optimiser.zero_grad()
                value.backward()
                optimiser.step()
                advance(status=f"epoch {epoch + 1}, loss {current:.2f}")
            if checkpoint:
                checkpoint.save(network, optimiser, epoch + 1)
    network.eval()


def _optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    kind = partial(torch.optim.SGD, momentum=0.9) if schedule.optimiser == "sgd" else torch.optim.AdamW
    return kind(trained, schedule.rate, weight_decay=schedule.weight_decay, fused=True)
