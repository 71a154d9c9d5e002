"""`faceaudit label`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceaudit.cli import crafting_options as shared
from faceaudit.cli import options
from faceaudit.cli.console import say


def command(
    classes: Annotated[Path, Argument(help="The model's training photos, in a folder per class.")],
    attribute: shared.Attributes,
    out: Annotated[Path, Option(metavar="FILE", help="The CSV table to write, readable by its owner only.")],
    value: shared.Values = None,
    agreement: Annotated[
        float, Option(metavar="SHARE", help="How many of a class's photos must show its value.")
    ] = 0.75,
    photos_per_class: Annotated[int, Option(metavar="N", help="The most photos to look at in a class.")] = 32,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the table if it exists.")] = False,
    filter_model: shared.FilterModel = None,
    filter_values: shared.FilterValues = None,
    filter_outputs: shared.FilterOutputs = None,
    threshold: shared.Threshold = 0.6,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    bgr: options.Bgr = None,
    arch: options.Arch = None,
    trust_model: options.TrustModel = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Label each class from its training photos, for a table to review and give to infer."""
    from faceaudit.attack_sets.label import label_classes

    summaries = label_classes(
        classes, attribute=attribute, out=out, values=value or (), agreement=agreement,
        photos_per_class=photos_per_class, overwrite=overwrite,
        filter_model=filter_model, filter_values=filter_values, filter_outputs=filter_outputs, threshold=threshold,
        device=device, precision=precision, batch_size=batch_size,
        size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
    )  # fmt: skip
    for summary in summaries:
        counts = ", ".join(f"{count} {name}" for name, count in summary.counts.items())
        say(f"{summary.attribute}: {counts}; {summary.blank} left blank, as their photos disagree.")
    say(f"{out} is model-labelled. Review it, then give it to `faceaudit infer --labels`.")
    return 0
