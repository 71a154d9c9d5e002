"""Training a network to tell labelled pictures apart."""

import math
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from faceaudit.data.pictures import Picture
from faceaudit.engine.inputs import InputReader, tell_of_faceless
from faceaudit.engine.runtime import Runtime, seed_generators
from faceaudit.engine.torch_backend import normalised
from faceaudit.errors import InputError, first_line
from faceaudit.execution.distributed import my_share, processes, rank
from faceaudit.execution.progress import tracked
from faceaudit.models.model import Model, Preprocessing
from faceaudit.options import PathLike
from faceaudit.training.adversarial import perturbed
from faceaudit.training.augment import augmented, draws
from faceaudit.training.checkpoint import Checkpoint
from faceaudit.training.loop import fit
from faceaudit.training.recipes import Recipe

# The share of the full side that each stretch of a thrifty run sees, and the side that it never goes under.
_GROWTH, _SMALLEST_SIDE = (0.75, 0.75, 0.75, 1.0, 1.0), 64
# The first layers hold this share of the weights, but take a third of the backward pass.
_FROZEN_SHARE = 0.015


@dataclass(frozen=True)
class Examples:
    pixels: np.ndarray  # uint8, (pictures, height, width, 3)
    classes: np.ndarray

    @classmethod
    def read(
        cls,
        pictures: Sequence[Picture],
        classes: np.ndarray,
        preprocessing: Preprocessing,
        detector: PathLike | None = None,
    ) -> Examples:
        """Decoded once into a temporary file, which stays in memory for as long as there is room."""
        reader = InputReader(detector)
        read = reader.reading(preprocessing)
        try:
            with tempfile.TemporaryFile() as file:
                file.writelines(pixels.tobytes() for pixels in tracked("Reading", read, pictures))
                file.flush()
                tell_of_faceless(reader, pictures)
                shape = (len(pictures), *preprocessing.size, 3)
                return cls(np.memmap(file, np.uint8, "r", shape=shape), classes)
        except OSError as error:
            raise InputError(
                f"Cannot keep the decoded pictures in {tempfile.gettempdir()}: {error.strerror}. Free some space, or "
                "set TMPDIR."
            ) from error


def train_classifier(
    model: Model, examples: Examples, recipe: Recipe, runtime: Runtime, checkpoint: Checkpoint | None = None
) -> None:
    """Train `model.network` in place. Seeds torch's generators for the CPU and its device."""
    network = model.network
    preprocessing = model.preprocessing
    device = runtime.torch_device()
    size, seed = preprocessing.size, runtime.seed
    if failure := _refusal(network, size):
        raise InputError(
            f"{model.architecture} cannot take {size[1]}×{size[0]} pictures ({failure}). Set --size."
        )
    grows = recipe.thrifty and not _refusal(network, _scaled(size, _GROWTH[0]))
    if recipe.thrifty and model.is_trained and not recipe.robust:
        _freeze_first_layers(network)
    # Batch norm needs two pictures in a batch, and every process needs one.
    least, pictures = max(2, processes()), len(examples.classes)
    if pictures < least:
        raise InputError(f"{pictures} pictures are too few to share among {least} processes. Start fewer.")
    steps = min(math.ceil(pictures / recipe.batch_size), pictures // least)
    schedule = recipe.schedule(steps, network)

    def batches(epoch: int) -> Iterator[tuple[Tensor, Tensor]]:
        order = _order(examples.classes, recipe.balanced, np.random.default_rng([seed, epoch]))
        first = int(np.random.default_rng([seed, epoch]).integers(2**62))
        # Crops are drawn for the whole batch, whoever holds it. Dropout and PGD's start must differ by process.
        generator = torch.Generator().manual_seed(first)
        seed_generators(device, first + 1 + rank())
        stage = len(_GROWTH) * (2 * epoch + 1) // (2 * recipe.epochs)
        sides = _scaled(size, _GROWTH[stage] if grows and epoch < recipe.epochs - 1 else 1.0)
        for batch in np.array_split(order, steps)[: schedule.steps]:
            mine = list(my_share(range(len(batch))))
            pixels = torch.from_numpy(np.array(examples.pixels[batch[mine]])).to(device)
            crops = augmented(pixels, draws(len(batch), generator)[mine], sides, recipe.area, recipe.stretch)
            yield crops, torch.from_numpy(examples.classes[batch[mine]])

    def loss(shared: nn.Module, pixels: Tensor, targets: Tensor) -> Tensor:
        if recipe.robust:
            network.eval()  # the search for a perturbation must not move the batch norm statistics
            pixels = perturbed(lambda moved: network(normalised(moved, preprocessing)), pixels, targets)
            network.train()
        logits = shared(normalised(pixels, preprocessing)).float()
        return nn.functional.cross_entropy(logits, targets, label_smoothing=recipe.smoothing)

    fit(network, batches, schedule, runtime, loss, checkpoint)


def hits(model: Model, examples: Examples, attacked: bool = False) -> np.ndarray:
    """Whether the network is right about each example, as it is or after a PGD attack."""
    device = next(model.network.parameters()).device

    def logits_of(pixels: Tensor) -> Tensor:
        return model.network(normalised(pixels, model.preprocessing))

    right = []
    for start in range(0, len(examples.classes), 32):
        pixels = torch.tensor(examples.pixels[start : start + 32], device=device).permute(0, 3, 1, 2) / 255
        targets = torch.tensor(examples.classes[start : start + 32], device=device)
        with torch.no_grad():
            seen = perturbed(logits_of, pixels, targets) if attacked else pixels
            right += (logits_of(seen).argmax(dim=1) == targets).tolist()
    return np.array(right)


def _order(classes: np.ndarray, balanced: bool, rng: np.random.Generator) -> np.ndarray:
    if not balanced:
        return rng.permutation(len(classes))
    groups = [rng.permutation(np.flatnonzero(classes == index)) for index in np.unique(classes)]
    each = math.ceil(len(classes) / len(groups))
    return rng.permutation(np.concatenate([np.resize(group, each) for group in groups]))


def _scaled(size: tuple[int, int], share: float) -> tuple[int, int]:
    share = min(1.0, max(share, _SMALLEST_SIDE / min(size)))
    return round(size[0] * share), round(size[1] * share)


def _refusal(network: nn.Module, size: tuple[int, int]) -> str | None:
    """Why the network cannot take this size, as a vision transformer takes only one."""
    try:
        with torch.no_grad():
            network.eval()(torch.zeros(1, 3, *size))
    except (RuntimeError, AssertionError) as error:
        return first_line(error)
    return None


def _freeze_first_layers(network: nn.Module) -> None:
    parameters = list(network.parameters())
    totals = np.cumsum([parameter.numel() for parameter in parameters])
    for parameter in parameters[: np.searchsorted(totals, _FROZEN_SHARE * totals[-1])]:
        parameter.requires_grad_(False)
