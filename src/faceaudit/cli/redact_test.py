"""`faceaudit redact-test`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from faceaudit.cli import options
from faceaudit.cli.deliver import deliver, destinations

REDACTION = "The redaction"
RELEASE = "Another tool's output"
ATTACKERS = "Attackers"
METHODS = "blur[:KERNEL], pixelate[:BLOCK], black-box, k-same[:K], k-same-eigen[:K] or generative"

Region = Annotated[
    str, Option(metavar="face|head", help="head adds the hair and ears.", rich_help_panel=REDACTION)
]
Shape = Annotated[
    str, Option(metavar="rectangle|ellipse", help="The mask's shape.", rich_help_panel=REDACTION)
]
Margin = Annotated[
    float, Option(metavar="X", help="Added on every side, as a share of the face.", rich_help_panel=REDACTION)
]
DiffusionModel = Annotated[
    str | None,
    Option(metavar="ID|DIR", help="The model that draws generative's faces.", rich_help_panel=REDACTION),
]


def command(
    gallery: Annotated[
        Path | None,
        Option(metavar="DIR", help="The attacker's photos: a folder per person, or one photo each."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help=f"{METHODS}. Repeats. Without it, all but generative are compared.",
        ),
    ] = None,
    probes: Annotated[
        Path | None,
        Option(metavar="DIR", help="The photos to redact. Held out from the gallery if not given."),
    ] = None,
    faces: Annotated[
        str, Option(metavar="WHERE", help="centre, whole, detect, or a table: file,x1,y1,x2,y2,person.")
    ] = "centre",
    region: Region = "face",
    shape: Shape = "rectangle",
    margin: Margin = 0.0,
    sweep: Annotated[
        bool, Option("--sweep", help="Also try a range of strengths.", rich_help_panel=REDACTION)
    ] = False,
    diffusion_model: DiffusionModel = None,
    released: Annotated[
        Path | None,
        Option(metavar="DIR", help="Pictures that are already redacted.", rich_help_panel=RELEASE),
    ] = None,
    originals: Annotated[
        Path | None,
        Option(metavar="DIR", help="The same before redaction; a pass needs them.", rich_help_panel=RELEASE),
    ] = None,
    command: Annotated[
        str | None,
        Option(
            metavar="CMD", help="The tool, as 'TOOL {input} -o {output}'. No shell.", rich_help_panel=RELEASE
        ),
    ] = None,
    thorough: Annotated[
        bool,
        Option("--thorough", help="Also fine-tune a network: minutes per method.", rich_help_panel=ATTACKERS),
    ] = False,
    backbone: Annotated[
        str | None,
        Option(
            metavar="ID|FILE",
            help="The network to fine-tune, in place of the hub's ResNet-18.",
            rich_help_panel=ATTACKERS,
        ),
    ] = None,
    recognizer: Annotated[
        list[str] | None,
        Option(
            metavar="MODEL", help="Also attack with this embedding model. Repeats.", rich_help_panel=ATTACKERS
        ),
    ] = None,
    max_leakage: options.MaxLeakage = None,
    json_file: options.JsonFile = None,
    reports: options.ReportFiles = None,
    per_photo: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="List the pictures to withdraw. It names people.",
            rich_help_panel=options.OUTPUT,
        ),
    ] = None,
    size: options.Size = None,
    mean: options.Mean = None,
    std: options.Std = None,
    bgr: options.Bgr = None,
    arch: options.Arch = None,
    trust_model: options.TrustModel = False,
    detector: options.Detector = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Measure how many redacted faces can still be named."""
    from faceaudit.redaction.audit import redact_test

    with destinations(json_file, reports or (), per_photo):
        result = redact_test(
            gallery=gallery, method=method, probes=probes, faces=faces, region=region, shape=shape, margin=margin,
            sweep=sweep, diffusion_model=diffusion_model, released=released, originals=originals, command=command,
            thorough=thorough, backbone=backbone, recognizer=recognizer, max_leakage=max_leakage,
            per_photo=per_photo, detector=detector,
            size=size, mean=mean, std=std, bgr=bgr, arch=arch, trust_model=trust_model,
            device=device, precision=precision, batch_size=batch_size, seed=seed,
        )  # fmt: skip
        return deliver([result], json_file, reports or ())
