"""`faceaudit repair`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import OUTPUT, AttributeOptions, AuditOptions, ResultFiles, keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import note
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option

_PEOPLE = "The model's people"


@dataclass(kw_only=True)
class Options(AttributeOptions, AuditOptions):
    model: str = option("FILE", "An embedding model or a classifier. It is not altered.", REQUIRED)
    photos: Path = option("DIR", "Photos of strangers: a thousand of each value, if you can.", REQUIRED)
    from_labels: Path = option("TABLE", "The strangers' values, with a row per photo.", REQUIRED)
    out: Path = option(
        "FILE", "The repaired model: ONNX from ONNX or if named so, else safetensors.", REQUIRED
    )
    labels: Path = option("FILE", "A table of each class's true values.", REQUIRED, panel=_PEOPLE)
    labelled_only: bool = option(
        None, "Declare the classes with no label out of scope.", False, panel=_PEOPLE
    )
    verify: Path = option("DIR", "Other photos of them, to test recognition.", REQUIRED, panel=_PEOPLE)
    enrolled: Path | None = option(
        "DIR|FILE", "For an embedding model: photos, or an .npz of templates to convert.", panel=_PEOPLE
    )
    data: Path | None = option(
        "DIR", "For a classifier: its training photos, to refit the head.", panel=_PEOPLE
    )
    access: str = option("LEVEL", "What is gated, as in infer.", "logits", panel=OUTPUT)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    """Make a model leak less, and audit it before and after. Exits with the repaired model's verdict."""
    from faceaudit.workflows.repair.repair import Repair, repair

    def show(repaired: Repair) -> None:
        if repaired.templates:
            note(f"The converted templates are in {repaired.templates}.")
        deliver([repaired.after], files)

    with destinations(files):
        return repair(**keywords(own, model, runtime), deliver=show).exit_code
