"""`faceaudit membership`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import DEPLOYMENT, DeploymentOptions, ResultFiles, keywords, limit_option
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options:
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    members: Path = option("DIR", "Fresh photos of people in the model, a folder each.", REQUIRED)
    strangers: Path = option("DIR", "Photos of other people, from the same source.", REQUIRED)
    max_leakage: float | None = limit_option()
    trained_on: Path | None = option("DIR", "The members' training photos, to ask about those too.")
    labels: Path | None = option("FILE", "A table of the members' groups, such as gender.")
    verify: Path | None = option("DIR", "Other photos per class, to verify with in place of --members.")
    access: str = option(
        "LEVEL",
        "What is gated: embedding, logits, probabilities, top-5, label or match:SCORE.",
        "logits",
        panel=DEPLOYMENT,
    )


def command(
    own: Options, deployment: DeploymentOptions, files: ResultFiles, model: ModelOptions, runtime: Runtime
) -> int:
    r"""Measure whether a model shows who is in it, and which photos it was trained on.

    Example:
      faceaudit membership --model model.pt --members ids-test/ \
        --strangers strangers/ --max-leakage 0.3
    """
    from faceaudit.audits.membership.audit import membership

    with destinations(files):
        return deliver([membership(**keywords(own, deployment, model, runtime))], files)
