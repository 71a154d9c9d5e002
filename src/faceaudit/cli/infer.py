"""`faceaudit infer`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from faceaudit.cli import options
from faceaudit.cli.deliver import deliver, destinations

_DEPLOYMENT = "How the model is deployed"


def command(
    attack_set: Annotated[
        list[Path], Option(metavar="DIR", help="A folder per value, or a folder of such sets. Repeats.")
    ],
    model: Annotated[str | None, Option(metavar="FILE", help="A model file, folder or hub id.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table of each class's true values.")
    ] = None,
    verify: Annotated[
        Path | None, Option(metavar="DIR", help="A few photos per class. A pass needs them.")
    ] = None,
    max_leakage: options.MaxLeakage = None,
    json_file: options.JsonFile = None,
    reports: options.ReportFiles = None,
    per_class: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Save what is inferred about each person.", rich_help_panel=options.OUTPUT
        ),
    ] = None,
    access: Annotated[
        str,
        Option(
            metavar="LEVEL",
            help="What is gated: logits, probabilities, top-5 or label.",
            rich_help_panel=_DEPLOYMENT,
        ),
    ] = "logits",
    enrolled: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="For an embedding model: a folder per person.", rich_help_panel=_DEPLOYMENT
        ),
    ] = None,
    outputs: Annotated[
        Path | None,
        Option(metavar="FILE", help="Recorded outputs, in place of --model.", rich_help_panel=_DEPLOYMENT),
    ] = None,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    bgr: options.Bgr = None,
    arch: options.Arch = None,
    trust_model: options.TrustModel = False,
    tuples: Annotated[
        str | None, Option(metavar="A:B", help="Use only these tuples.", rich_help_panel=options.RUNNING)
    ] = None,
    thorough: Annotated[
        bool,
        Option(
            "--thorough", help="Also query mirrored and shifted pictures.", rich_help_panel=options.RUNNING
        ),
    ] = False,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Measure what a model's outputs reveal about the people in it."""
    from faceaudit.attributes.audit import infer

    with destinations(json_file, reports or (), per_class):
        result = infer(
            model, attack_set, labels=labels, verify=verify, max_leakage=max_leakage, access=access,
            enrolled=enrolled, outputs=outputs, tuples=tuples, thorough=thorough, per_class=per_class,
            size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
            device=device, precision=precision, batch_size=batch_size, seed=seed,
        )  # fmt: skip
        return deliver([result], json_file, reports or ())
