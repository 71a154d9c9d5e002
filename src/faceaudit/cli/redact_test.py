"""`faceaudit redact-test`."""

from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.deliver import deliver, destinations
from faceaudit.cli.options import (
    METHODS,
    OUTPUT,
    REDACTION,
    RedactionOptions,
    ResultFiles,
    keywords,
    limit_option,
    margin_option,
)
from faceaudit.engine.runtime import Runtime
from faceaudit.models.options import ModelOptions
from faceaudit.options import option

_RELEASE = "A finished release"
_ATTACKERS = "Attackers"


@dataclass(kw_only=True)
class Options(RedactionOptions):
    released: Path | None = option("DIR", "Pictures and videos that are already redacted.")
    originals: Path | None = option(
        "DIR", "The same before redaction. A pass needs them, and they can serve as the gallery."
    )
    gallery: Path | None = option("DIR", "The attacker's photos: a folder per person, or one photo each.")
    method: list[str] | None = option(
        "NAME", f"{METHODS}. Repeats. Without it, all that need no model are compared."
    )
    probes: Path | None = option("DIR", "The photos to redact. Held out from the gallery if not given.")
    max_leakage: float | None = limit_option()
    quick: bool = option(None, "Only the attackers that take seconds. It cannot pass.", False)
    labels: Path | None = option("FILE", "A table of the gallery's people, to infer their attributes too.")
    faces: str = option("WHERE", "auto, centre, whole, detect, or a table: file,x1,y1,x2,y2,person.", "auto")
    margin: float = margin_option(0.0)
    sweep: bool = option(None, "Also try a range of strengths.", False, panel=REDACTION)
    review: Path | None = option(
        "DIR", "What redact left beside it; RELEASED-review if not given.", panel=_RELEASE
    )
    cover: str | None = option(
        "KINDS",
        "What it should hide, if not what redact was told. With --method, add people.",
        panel=_RELEASE,
    )
    command: str | None = option("CMD", "The tool, as 'TOOL {input} -o {output}'. No shell.", panel=_RELEASE)
    thorough: bool = option(None, "Train the adapted recogniser four times as long.", False, panel=_ATTACKERS)
    backbone: str | None = option(
        "ID|FILE", "For hair and clothes, in place of the hub's DINOv2.", panel=_ATTACKERS
    )
    recognizer: list[str] | None = option(
        "MODEL", "An embedding model, in place of the hub's SFace. Repeats.", panel=_ATTACKERS
    )
    per_photo: Path | None = option("FILE", "List the pictures to withdraw. It names people.", panel=OUTPUT)


def command(own: Options, files: ResultFiles, model: ModelOptions, runtime: Runtime) -> int:
    r"""Measure how many redacted faces can still be named.

    Examples:
      faceaudit redact-test --gallery ids/
      faceaudit redact-test --released release/ --originals photos/ \
        --max-leakage 0.25
    """
    from faceaudit.audits.reidentification.audit import redact_test

    with destinations(files, own.per_photo):
        return deliver([redact_test(**keywords(own, model, runtime))], files)
