"""`faceaudit repair`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import OUTPUT, AttributeOptions, AuditOptions, ResultFiles, keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import note
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option

_PEOPLE, _OTHERS = "The model's people", "Other audits, before and after"


@dataclass(kw_only=True)
class Options(AttributeOptions, AuditOptions):
    model: str | None = option(
        "FILE", "An embedding model or a classifier, or its address. It is not altered."
    )
    outputs: Path | None = option("FILE", "Its recorded embeddings or logits, in place of --model.")
    photos: Path = option("DIR", "Photos of strangers: a thousand of each value, if you can.", REQUIRED)
    from_labels: Path = option("TABLE", "The strangers' values, with a row per photo.", REQUIRED)
    out: Path = option(
        "FILE", "The repaired model (.onnx, .safetensors), or else the map by itself (.onnx).", REQUIRED
    )
    setting: int | None = option("N", "Take this row of a report's settings.")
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
    max_queries: int | None = option("N", "The service's cap on each caller.", panel=OUTPUT)
    max_recognition_loss: float = option(
        "X", "The rank-1 that may be lost; accepts may lose twice that.", 0.05, panel=OUTPUT
    )
    members: Path | None = option("DIR", "Fresh photos of its people, to run membership.", panel=_OTHERS)
    recognizer: str | None = option("FILE", "Another recogniser, to run reconstruct.", panel=_OTHERS)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    """Make a model leak less, and audit it before and after. Exits with the repaired model's verdict."""
    from faceaudit.workflows.repair.repair import Repair, repair

    def show(repaired: Repair) -> None:
        if repaired.templates:
            note(f"The converted templates are in {repaired.templates}.")
        if repaired.arrays:
            note(f"The map's arrays are in {repaired.arrays}.")
        deliver([repaired.after], files)

    with destinations(files):
        return repair(**keywords(own, model, runtime), deliver=show).exit_code
