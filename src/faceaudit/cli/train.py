"""`faceaudit train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from faceaudit.cli import options
from faceaudit.cli.console import say

_FILTER, _RECIPE = "Training an attribute filter", "Recipe"


def command(
    data: Annotated[
        Path, Option(metavar="DIR", help="A folder of photos per person; for a filter, the photos.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The safetensors file to write.")],
    arch: Annotated[
        str, Option(metavar="NAME", help="A timm id or weights to fine-tune, or a torchvision or timm name.")
    ] = "timm/resnet18.a1_in1k",
    robust: Annotated[
        bool, Option("--robust", help="Adversarial training: PGD, 7 steps, ε = 4/255.")
    ] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing --out.")] = False,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table with a row per photo.", rich_help_panel=_FILTER)
    ] = None,
    attribute: Annotated[
        str | None, Option(metavar="NAME", help="The column to learn.", rich_help_panel=_FILTER)
    ] = None,
    preset: Annotated[
        str, Option(metavar="fast|paper", help="paper is its section A.3.", rich_help_panel=_RECIPE)
    ] = "fast",
    epochs: Annotated[
        int | None, Option(metavar="N", help="The preset's if not given.", rich_help_panel=_RECIPE)
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="X", help="The preset's if not given.", rich_help_panel=_RECIPE)
    ] = None,
    test_share: Annotated[
        float, Option(metavar="X", help="Held out from each class.", rich_help_panel=_RECIPE)
    ] = 0.1,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Train an identity classifier to audit, or an attribute filter. Repeat the command to resume."""
    from faceaudit.workflows.train import train

    trained = train(
        data, out, arch=arch, labels=labels, attribute=attribute, preset=preset, robust=robust, epochs=epochs,
        learning_rate=learning_rate, test_share=test_share, overwrite=overwrite, size=size, mean=mean, std=std,
        device=device, precision=precision, batch_size=batch_size, seed=seed,
    )  # fmt: skip
    attacked = "" if trained.attacked_accuracy is None else f", and {trained.attacked_accuracy:.1%} under PGD"
    say(
        f"Wrote {trained.path}: {trained.architecture}, {trained.classes} classes, {trained.epochs} epochs on "
        f"{trained.trained_on} pictures.\n{'Balanced accuracy' if labels else 'Accuracy'} on the {trained.held_out} "
        f"held-out pictures is {trained.accuracy:.1%}{attacked}."
    )
    return 0
