"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

MODEL = "Describing the model"
RUNNING = "Running"
OUTPUT = "Gate and output"

Size = Annotated[
    str | None, Option(metavar="PX", help="Input side in pixels, or WIDTHxHEIGHT.", rich_help_panel=MODEL)
]
Mean = Annotated[
    str | None,
    Option(metavar="X", help="One number or three, for pixels from 0 to 1.", rich_help_panel=MODEL),
]
Std = Annotated[
    str | None, Option(metavar="X", help="One number or three, like --mean.", rich_help_panel=MODEL)
]
Bgr = Annotated[bool | None, Option("--bgr/--rgb", help="The model's channel order.", rich_help_panel=MODEL)]
Arch = Annotated[
    str | None,
    Option(
        metavar="NAME", help="A torchvision or timm name, or package.module:factory.", rich_help_panel=MODEL
    ),
]
TrustModel = Annotated[
    bool, Option("--trust-model", help="Allow model files that can run code.", rich_help_panel=MODEL)
]

Device = Annotated[
    str, Option(metavar="NAME", help="auto, cpu, cuda, cuda:1 or mps.", rich_help_panel=RUNNING)
]
Precision = Annotated[
    str, Option(metavar="auto|float32", help="auto uses 16 bits where that is safe.", rich_help_panel=RUNNING)
]
BatchSize = Annotated[
    int | None, Option(metavar="N", help="Chosen for the device if not given.", rich_help_panel=RUNNING)
]
Seed = Annotated[int, Option(metavar="N", min=0, help="Seeds every random choice.", rich_help_panel=RUNNING)]
Detector = Annotated[
    Path | None,
    Option(metavar="FILE", help="A YuNet ONNX file, in place of the hub's.", rich_help_panel=RUNNING),
]

MaxLeakage = Annotated[
    float | None,
    Option(metavar="X", help="The limit: 0 is guessing, 1 is full disclosure.", rich_help_panel=OUTPUT),
]
JsonFile = Annotated[
    Path | None,
    Option("--json", metavar="FILE", help="Save the result; - prints it instead.", rich_help_panel=OUTPUT),
]
ReportFiles = Annotated[
    list[Path] | None,
    Option(
        "--report",
        metavar="FILE",
        help="Also write a .html, .md or .xml report. Repeats.",
        rich_help_panel=OUTPUT,
    ),
]
