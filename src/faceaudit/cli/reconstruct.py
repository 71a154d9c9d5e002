"""`faceaudit reconstruct`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import OUTPUT, AuditOptions, ResultFiles, keywords
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import REQUIRED, option

_DEPLOYMENT = "How the model is deployed"


@dataclass(kw_only=True)
class Options(AuditOptions):
    model: str | None = option("FILE", "A model file, folder, hub id or http(s) address.")
    strangers: Path = option(
        "DIR", "Photos of people who are not in the model. A pass needs 1,000.", REQUIRED
    )
    verify: Path | None = option("DIR", "A few photos per person, by which the rebuilt faces are named.")
    recognizer: str | None = option("MODEL", "The judge, in place of the hub's SFace.")
    diffusion_model: str | None = option("ID|DIR", "Also redraw each face with this diffusion model.")
    pictures: Path | None = option("DIR", "Save the rebuilt faces. They are personal data.", panel=OUTPUT)
    access: str | None = option(
        "LEVEL",
        "What is gated: weights, embedding, logits, top-5, label or match:SCORE. The widest if not given.",
        panel=_DEPLOYMENT,
    )
    enrolled: Path | None = option(
        "DIR|FILE", "For an embedding model: a folder per person, or a file of templates.", panel=_DEPLOYMENT
    )
    head: Path | None = option("FILE", "A class head that was saved apart, or its shards.", panel=_DEPLOYMENT)
    outputs: Path | None = option("FILE", "Recorded outputs, in place of --model.", panel=_DEPLOYMENT)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    """Measure how many faces can be recovered from a model or its templates."""
    from faceaudit.audits.reconstruction.audit import reconstruct

    with destinations(files, own.pictures):
        return deliver([reconstruct(**keywords(own, model, runtime))], files)
