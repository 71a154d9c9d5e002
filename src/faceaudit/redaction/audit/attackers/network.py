"""The strongest attacker: a pretrained network, fine-tuned on the redacted gallery."""

import math
import os
from dataclasses import replace

import numpy as np

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.redaction.audit.attackers.evidence import Crops, Evidence
from faceaudit.redaction.audit.attackers.learned import by_features
from faceaudit.redaction.audit.attackers.recognizer import recognised

SIDE = 96
_BATCH, _EPOCHS = 32, 6
_STEPS = (60, 480)  # at least and at most, on a CPU; an accelerator affords ten times the most


def usable_backbone(given: PathLike | None) -> str:
    """The network to fine-tune, loaded once to show that it can be."""
    from faceaudit.training.networks import DEFAULT_START, start_network

    start = os.fspath(given or DEFAULT_START)
    if start_network(start, 2).format == "random":
        raise InputError(
            f"--backbone {start} has no trained weights. Give a hub id such as {DEFAULT_START}, or a file."
        )
    return start


def by_network(seen: Evidence, start: str, runtime: Runtime) -> np.ndarray:
    return seen.ties() if seen.redacted.blank else seen.derived(_scores, start, runtime)


def by_network_and_features(seen: Evidence, start: str, runtime: Runtime) -> np.ndarray:
    return (by_network(seen, start, runtime) + by_features(seen)) / 2


def _scores(seen: Evidence, start: str, runtime: Runtime) -> np.ndarray:
    engine = seen.redacted.derived(_fine_tuned, seen.person, start, runtime)
    probes, gallery = (
        engine.run(list(pixels)) + engine.run(list(pixels[:, :, ::-1]))
        for pixels in map(_large, (seen.probes, seen.gallery))
    )
    return recognised(probes, gallery, seen.person)


def _large(crops: Crops) -> np.ndarray:
    return crops.pictures.cut([crops.crop], SIDE)[0]


def _fine_tuned(gallery: Crops, person: np.ndarray, start: str, runtime: Runtime) -> Engine:
    import torch

    from faceaudit.models.heads import without_head
    from faceaudit.training.classifier import Examples, train_classifier
    from faceaudit.training.networks import start_network
    from faceaudit.training.recipes import Recipe

    most, epoch = (
        _STEPS[1] * (1 if runtime.torch_device().type == "cpu" else 10),
        math.ceil(len(person) / _BATCH),
    )
    steps = int(np.clip(_EPOCHS * epoch, _STEPS[0], most))
    recipe = Recipe(math.ceil(steps / epoch), _BATCH, 2e-3, stretch=1.1, thrifty=False)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(runtime.seed)
        model = start_network(start, int(person.max()) + 1)
        model = replace(model, known=model.known | {"size": (SIDE, SIDE), "crop": 1.0})
        train_classifier(
            model, Examples(_large(gallery), person), recipe, runtime, most_steps=steps // recipe.epochs
        )
    return Engine(without_head(model), runtime)
