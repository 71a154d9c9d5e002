"""`faceaudit filter`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceaudit.cli import crafting_options as shared
from faceaudit.cli import options


def command(
    candidates: Annotated[
        Path, Argument(help="An unfiltered attack set, or a folder of them. It is not altered.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Where the tuples that pass are copied.")],
    attribute: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Which sets to filter, or what a lone set shows. Repeats."),
    ] = None,
    value: shared.Values = None,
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
    """Keep the tuples in which every picture shows its value."""
    from faceaudit.attack_sets.filter import filter_candidates

    summaries = filter_candidates(
        candidates, out=out, attribute=attribute or (), values=value or (),
        filter_model=filter_model, filter_values=filter_values, filter_outputs=filter_outputs, threshold=threshold,
        device=device, precision=precision, batch_size=batch_size,
        size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
    )  # fmt: skip
    for summary in summaries:
        shared.tell(summary)
    return 0
