"""`faceaudit train`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.console import say
from faceaudit.cli.options import keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import InputOptions
from faceaudit.options import REQUIRED, option

_FILTER, _RECIPE = "Training an attribute filter", "Recipe"


@dataclass(kw_only=True)
class Options:
    data: Path = option("DIR", "A folder of photos per person; for a filter, the photos.", REQUIRED)
    out: Path = option("FILE", "The safetensors file to write.", REQUIRED)
    arch: str = option(
        "NAME", "A timm id or weights to fine-tune, or a torchvision or timm name.", "timm/resnet18.a1_in1k"
    )
    robust: bool = option(None, "Adversarial training: PGD, 7 steps, ε = 4/255.", False)
    overwrite: bool = option(None, "Replace an existing --out.", False)
    labels: Path | None = option("FILE", "A table with a row per photo.", panel=_FILTER)
    attribute: str | None = option("NAME", "The column to learn.", panel=_FILTER)
    preset: str = option("fast|paper", "paper is its section A.3.", "fast", panel=_RECIPE)
    epochs: int | None = option("N", "The preset's if not given.", panel=_RECIPE)
    learning_rate: float | None = option("X", "The preset's if not given.", panel=_RECIPE)


def command(own: Options, model: InputOptions, runtime: Runtime) -> int:
    """Train an identity classifier to audit, or an attribute filter. Repeat the command to resume.

    Example:
      faceaudit train --data ids/ --out model.safetensors
    """
    from faceaudit.workflows.train import train

    trained = train(**keywords(own, model, runtime))
    attacked = "" if trained.attacked_accuracy is None else f", and {trained.attacked_accuracy:.1%} under PGD"
    say(
        f"Wrote {trained.path}: {trained.architecture}, {trained.classes} classes, {trained.epochs} epochs on "
        f"{trained.trained_on} pictures.\n{'Balanced accuracy' if own.labels else 'Accuracy'} on the "
        f"{trained.held_out} held-out pictures is {trained.accuracy:.1%}{attacked}."
    )
    return 0
