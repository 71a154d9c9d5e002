"""`faceaudit reconstruct`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import DEPLOYMENT, OUTPUT, DeploymentOptions, ResultFiles, keywords, limit_option
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option


@dataclass(kw_only=True)
class Options:
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    strangers: Path = option(
        "DIR", "Photos of people who are not in the model. A pass needs 1,000.", REQUIRED
    )
    verify: Path | None = option("DIR", "A few photos per person, by which the rebuilt faces are named.")
    max_leakage: float | None = limit_option()
    recognizer: str | None = option("MODEL", "The judge, in place of the hub's SFace.")
    diffusion_model: str | None = option("ID|DIR", "Also redraw each face with this diffusion model.")
    access: str | None = option(
        "LEVEL",
        "What is gated: weights, embedding, logits, top-5, label or match:SCORE. The widest if not given.",
        panel=DEPLOYMENT,
    )
    pictures: Path | None = option("DIR", "Save the rebuilt faces. They are personal data.", panel=OUTPUT)


def command(
    own: Options, deployment: DeploymentOptions, files: ResultFiles, model: ModelOptions, runtime: Runtime
) -> int:
    r"""Measure how many faces can be recovered from a model or its templates.

    Example:
      faceaudit reconstruct --model model.pt --strangers strangers/ \
        --verify ids-test/ --max-leakage 0.1
    """
    from faceaudit.audits.reconstruction.audit import reconstruct

    with destinations(files, own.pictures):
        return deliver([reconstruct(**keywords(own, deployment, model, runtime))], files)
