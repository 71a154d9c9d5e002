"""`faceaudit membership`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import DEPLOYMENT, AuditOptions, DeploymentOptions, ResultFiles, keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options(AuditOptions):
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    members: Path = option("DIR", "Fresh photos of people in the model, a folder each.", REQUIRED)
    strangers: Path = option("DIR", "Photos of other people, from the same source.", REQUIRED)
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
    """Measure whether a model shows who is in it, and which photos it was trained on."""
    from faceaudit.audits.membership.audit import membership

    with destinations(files):
        return deliver([membership(**keywords(own, deployment, model, runtime))], files)
