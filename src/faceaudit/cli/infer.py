"""`faceaudit infer`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import DEPLOYMENT, OUTPUT, DeploymentOptions, ResultFiles, keywords, limit_option
from faceaudit.engine.runtime import RUNNING, Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import option


@dataclass(kw_only=True)
class Options:
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    labels: Path | None = option("FILE", "A table of each class's true values.")
    verify: Path | None = option("DIR", "A few photos per class. With no strangers, they are the attack too.")
    attack_set: list[Path] | None = option("DIR", "A folder per value, or a folder of such sets. Repeats.")
    photos: Path | None = option("DIR", "Photos of strangers, to draw tuples from in place of --attack-set.")
    from_labels: Path | None = option("TABLE", "Those strangers' values, with a row per photo.")
    max_leakage: float | None = limit_option()
    baseline: str | None = option("FILE", "The previous model. Fail on a rise over it.")
    labelled_only: bool = option(None, "Declare the classes with no label out of scope.", False)
    access: str = option(
        "LEVEL",
        "What is gated: weights, embedding, logits, probabilities, top-5, label or match:SCORE.",
        "logits",
        panel=DEPLOYMENT,
    )
    max_queries: int | None = option("N", "The service's cap on each caller.", panel=DEPLOYMENT)
    per_class: Path | None = option("FILE", "Save what is inferred about each person.", panel=OUTPUT)
    tuples: str | None = option("A:B", "Use only these tuples.", panel=RUNNING)
    thorough: bool = option(None, "Also query mirrored and shifted pictures.", False, panel=RUNNING)


def command(
    own: Options, deployment: DeploymentOptions, files: ResultFiles, model: ModelOptions, runtime: Runtime
) -> int:
    r"""Measure what a model's outputs reveal about the people in it.

    Example:
      faceaudit infer --model model.pt --labels labels.csv --verify ids-test/ \
        --photos strangers/ --from-labels strangers.csv --max-leakage 0.3
    """
    from faceaudit.audits.attributes.audit import infer

    with destinations(files, own.per_class):
        return deliver([infer(**keywords(own, deployment, model, runtime))], files)
