"""The strongest attacker: a pretrained network, fine-tuned on the redacted gallery."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised
from faceaudit.models.heads import without_head
from faceaudit.training.augment import augmented, draws
from faceaudit.training.loop import Schedule, fit
from faceaudit.training.networks import start_network

SIDE = 96
_BATCH, _EPOCHS = 32, 6
_STEPS = (60, 480)  # at least and at most, on a CPU; an accelerator affords ten times the most


def fine_tuned(
    start: str, gallery: np.ndarray, person: np.ndarray, runtime: Runtime, seed: int, label: str
) -> Engine:
    """An engine that embeds crops like those of `gallery`, which is uint8 of shape (N, SIDE, SIDE, 3)."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = start_network(start, int(person.max()) + 1)
    model = replace(model, known=model.known | {"size": (SIDE, SIDE), "crop": 1.0})
    most = _STEPS[1] * (1 if runtime.torch_device().type == "cpu" else 10)
    steps = int(np.clip(math.ceil(_EPOCHS * len(person) / _BATCH), _STEPS[0], most))
    pixels, targets = torch.from_numpy(gallery), torch.from_numpy(person)

    def batches(epoch: int) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
        generator = torch.Generator().manual_seed(seed)
        rounds = [
            torch.randperm(len(person), generator=generator) for _ in range(-(-steps * _BATCH // len(person)))
        ]
        for rows in torch.cat(rounds).split(_BATCH)[:steps]:
            crops = augmented(pixels[rows], draws(len(rows), generator), stretch=1.1)
            yield normalised(crops, model.preprocessing), targets[rows]

    fit(model.network, batches, Schedule(1, steps), runtime, label=label)
    return Engine(without_head(model), runtime)
