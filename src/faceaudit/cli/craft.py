"""`faceaudit craft`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from faceaudit.cli import crafting_options as shared
from faceaudit.cli import options
from faceaudit.cli.console import say

EDITING = "Editing"


def command(
    photos: Annotated[
        Path, Option(metavar="DIR", help="Portraits of people whom the model was not trained on.")
    ],
    attribute: shared.Attributes,
    out: Annotated[
        Path, Option(metavar="DIR", help="The attack set; for several attributes, a folder of them.")
    ],
    count: Annotated[int, Option(metavar="N", help="Tuples to make for each attribute.")] = 300,
    from_labels: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Match labelled real photos instead of editing. Needs no GPU."),
    ] = None,
    value: shared.Values = None,
    diffusion_model: Annotated[
        str | None,
        Option(
            metavar="ID|DIR", help="Stable Diffusion 1.x or 2.x; 1.5 if not given.", rich_help_panel=EDITING
        ),
    ] = None,
    inversion: Annotated[
        str | None,
        Option(
            metavar="guided|null-text",
            help="guided is fast and the default; null-text is the paper's.",
            rich_help_panel=EDITING,
        ),
    ] = None,
    preset: Annotated[
        str | None,
        Option(metavar="paper", help="The paper's whole recipe, with no retries.", rich_help_panel=EDITING),
    ] = None,
    steps: Annotated[
        int | None,
        Option(
            metavar="N", help="Denoising steps: 10 for guided, 50 for null-text.", rich_help_panel=EDITING
        ),
    ] = None,
    guidance: Annotated[
        float | None,
        Option(metavar="X", help="How hard a phrase pulls; 7.5 if not given.", rich_help_panel=EDITING),
    ] = None,
    self_attention: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The steps that keep the photo's layout; 0.4 if not given.",
            rich_help_panel=EDITING,
        ),
    ] = None,
    retries: Annotated[
        int | None,
        Option(
            metavar="N", help="Stronger edits of a rejected value; 3 if not given.", rich_help_panel=EDITING
        ),
    ] = None,
    filter_model: shared.FilterModel = None,
    filter_values: shared.FilterValues = None,
    filter_outputs: shared.FilterOutputs = None,
    threshold: shared.Threshold = 0.6,
    no_filter: Annotated[
        bool, Option("--no-filter", help="Keep every edit, to filter later.", rich_help_panel=shared.FILTER)
    ] = False,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    bgr: options.Bgr = None,
    arch: options.Arch = None,
    trust_model: options.TrustModel = False,
    detector: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="A YuNet ONNX file: crop each photo to its face.",
            rich_help_panel=options.RUNNING,
        ),
    ] = None,
    margin: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Room on each side of that face; 0.2 if not given.",
            rich_help_panel=options.RUNNING,
        ),
    ] = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Make an attack set: tuples of portraits that differ in one attribute. Run it again to resume."""
    from faceaudit.attack_sets.craft import craft

    summaries = craft(
        photos=photos, attribute=attribute, out=out, values=value or (), count=count, from_labels=from_labels,
        diffusion_model=diffusion_model, preset=preset, inversion=inversion, steps=steps, guidance=guidance,
        self_attention=self_attention, retries=retries,
        filter_model=filter_model, filter_values=filter_values, filter_outputs=filter_outputs, threshold=threshold,
        no_filter=no_filter, detector=detector, margin=margin,
        device=device, precision=precision, batch_size=batch_size, seed=seed,
        size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
    )  # fmt: skip
    for summary in summaries:
        shared.tell(summary)
    say(f"Look at contact-sheet.png, then run `faceaudit infer --attack-set {out}`.")
    return 0
