"""`faceaudit infer`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import OUTPUT, AuditOptions, ResultFiles, keywords
from faceaudit.engine.runtime import RUNNING, Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import option

_DEPLOYMENT = "How the model is deployed"


@dataclass(kw_only=True)
class Options(AuditOptions):
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    labels: Path | None = option("FILE", "A table of each class's true values.")
    labelled_only: bool = option(None, "Declare the classes with no label out of scope.", False)
    verify: Path | None = option("DIR", "A few photos per class. With no strangers, they are the attack too.")
    attack_set: list[Path] | None = option("DIR", "A folder per value, or a folder of such sets. Repeats.")
    photos: Path | None = option("DIR", "Photos of strangers, to draw tuples from in place of --attack-set.")
    from_labels: Path | None = option("TABLE", "Those strangers' values, with a row per photo.")
    baseline: str | None = option("FILE", "The previous model. Fail on a rise over it.", panel=OUTPUT)
    per_class: Path | None = option("FILE", "Save what is inferred about each person.", panel=OUTPUT)
    access: str = option(
        "LEVEL",
        "What is gated: weights, embedding, logits, probabilities, top-5, label or match:SCORE.",
        "logits",
        panel=_DEPLOYMENT,
    )
    max_queries: int | None = option("N", "The service's cap on each caller.", panel=_DEPLOYMENT)
    enrolled: Path | None = option(
        "DIR|FILE", "For an embedding model: a folder per person, or a file of templates.", panel=_DEPLOYMENT
    )
    head: Path | None = option("FILE", "A class head that was saved apart, or its shards.", panel=_DEPLOYMENT)
    outputs: Path | None = option("FILE", "Recorded outputs, in place of --model.", panel=_DEPLOYMENT)
    tuples: str | None = option("A:B", "Use only these tuples.", panel=RUNNING)
    thorough: bool = option(None, "Also query mirrored and shifted pictures.", False, panel=RUNNING)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    """Measure what a model's outputs reveal about the people in it."""
    from faceaudit.audits.attributes.audit import infer

    with destinations(files, own.per_class):
        result = infer(**keywords(own, model, runtime))
        return deliver([result], files)
