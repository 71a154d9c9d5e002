"""Named ways to train a classifier."""

from dataclasses import dataclass, replace
from typing import Literal

from torch import nn

from faceaudit.errors import InputError
from faceaudit.training.loop import Schedule


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    rate: float | None = None  # None suits it to the network
    optimiser: Literal["adamw", "sgd"] = "adamw"
    weight_decay: float = 0.05
    drops: tuple[float, ...] | None = None  # as shares of the epochs
    smoothing: float = 0.1
    area: float = 0.8  # of the smallest random crop; this and the next are the paper's
    stretch: float = 1.25
    balanced: bool = False  # draw every class equally often
    robust: bool = False
    # Early epochs see smaller pictures, and a pretrained network's first layers stay as they are.
    thrifty: bool = True

    def schedule(self, steps: int, network: nn.Module) -> Schedule:
        drops = tuple(round(share * self.epochs) for share in self.drops) if self.drops else None
        rate = self.rate or _suited_rate(network)
        return Schedule(self.epochs, steps, rate, self.optimiser, self.weight_decay, drops)


def _suited_rate(network: nn.Module) -> float:
    """Batch norm undoes a change of scale, so networks that have it bear far larger steps."""
    return 3e-3 if any(isinstance(layer, nn.BatchNorm2d) for layer in network.modules()) else 2e-4


_FAST_TARGET = Recipe(epochs=15, batch_size=64)
_FAST_FILTER = Recipe(epochs=8, batch_size=64, area=0.9, stretch=1.0, balanced=True)
# Struppek et al., section A.3.
_PAPER_TARGET = Recipe(80, 128, 0.1, "sgd", 0.0, (60 / 80, 70 / 80), smoothing=0.0, thrifty=False)
_PAPER_ROBUST = replace(_PAPER_TARGET, epochs=100, drops=(0.8, 0.9))
_PAPER_FILTER = replace(
    _FAST_FILTER, epochs=10, batch_size=128, rate=1e-3, weight_decay=0.0, drops=(0.9,), thrifty=False
)


def choose_recipe(preset: str, is_filter: bool, robust: bool) -> Recipe:
    if preset == "fast":
        recipe = _FAST_FILTER if is_filter else _FAST_TARGET
    elif preset == "paper":
        recipe = _PAPER_FILTER if is_filter else _PAPER_ROBUST if robust else _PAPER_TARGET
    else:
        raise InputError(f"--preset is `fast` or `paper`, not `{preset}`.")
    return replace(recipe, robust=robust)
