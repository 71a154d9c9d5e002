"""`faceaudit repair`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import DEPLOYMENT, AttributeOptions, ResultFiles, keywords, limit_option
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import note
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option

_CHOICE, _OTHERS = "Choosing the repair", "Other audits, before and after"


@dataclass(kw_only=True)
class Options(AttributeOptions):
    model: str | None = option(
        "FILE", "An embedding model or a classifier, or its address. It is not altered."
    )
    photos: Path = option("DIR", "Photos of strangers: a thousand of each value, if you can.", REQUIRED)
    from_labels: Path = option("TABLE", "The strangers' values, with a row per photo.", REQUIRED)
    labels: Path = option("FILE", "A table of each class's true values.", REQUIRED)
    verify: Path = option("DIR", "Other photos of the model's people, to test recognition.", REQUIRED)
    enrolled: Path | None = option(
        "DIR|FILE", "For an embedding model: its people's photos, or an .npz of templates to convert."
    )
    data: Path | None = option("DIR", "For a classifier: its training photos, to refit the head.")
    out: Path = option(
        "FILE", "The repaired model (.onnx, .safetensors), or else the map by itself (.onnx).", REQUIRED
    )
    max_leakage: float | None = limit_option()
    max_recognition_loss: float = option(
        "X", "The rank-1 that may be lost; accepts may lose twice that.", 0.05, panel=_CHOICE
    )
    setting: int | None = option("N", "Take this row of a report's settings.", panel=_CHOICE)
    labelled_only: bool = option(
        None, "Declare the classes with no label out of scope.", False, panel=_CHOICE
    )
    access: str = option("LEVEL", "What is gated, as in infer.", "logits", panel=DEPLOYMENT)
    max_queries: int | None = option("N", "The service's cap on each caller.", panel=DEPLOYMENT)
    outputs: Path | None = option(
        "FILE", "Recorded embeddings or logits, in place of --model.", panel=DEPLOYMENT
    )
    members: Path | None = option("DIR", "Fresh photos of its people, to run membership.", panel=_OTHERS)
    recognizer: str | None = option("FILE", "Another recogniser, to run reconstruct.", panel=_OTHERS)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    r"""Make a model leak less, and audit it before and after. Exits with the repaired model's verdict.

    Example:
      faceaudit repair --model arcface.onnx --attribute gender \
        --photos strangers/ --from-labels strangers.csv --labels labels.csv \
        --enrolled ids/ --verify ids-test/ --out repaired.onnx
    """
    from faceaudit.workflows.repair.repair import Repair, repair

    def show(repaired: Repair) -> None:
        if repaired.templates:
            note(f"The converted templates are in {repaired.templates}.")
        if repaired.arrays:
            note(f"The map's arrays are in {repaired.arrays}.")
        deliver([repaired.after], files)

    with destinations(files):
        return repair(**keywords(own, model, runtime), deliver=show).exit_code
