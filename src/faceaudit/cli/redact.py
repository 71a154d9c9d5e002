"""`faceaudit redact`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import say
from faceaudit.cli.options import METHODS, REDACTION, RedactionOptions, argument, keywords, margin_option
from faceaudit.engine.runtime import Runtime
from faceaudit.options import REQUIRED, option

if TYPE_CHECKING:
    from faceaudit.redaction.apply.redact import Redaction

_LISTED = 20


@dataclass(kw_only=True)
class Options(RedactionOptions):
    folder: Path = argument("DIR", "The pictures, in any tree of folders.")
    out: Path = option("DIR", "Where the redacted copies go.", REQUIRED)
    method: str = option("NAME", f"{METHODS}.", "black-box")
    faces: str = option("detect|FILE", "A table of boxes, such as a corrected boxes.csv.", "detect")
    review: Path | None = option("DIR", "For the sheets and boxes.csv; OUT-review if not given.")
    margin: float = margin_option(0.25)
    threshold: float = option("X", "The least detector score that is redacted.", 0.12, panel=REDACTION)


def command(own: Options, runtime: Runtime) -> int:
    """Redact the faces in a folder of pictures. Exits 3 if any picture was held back."""
    from faceaudit.redaction.apply.redact import redact

    redaction = redact(**keywords(own, runtime))
    _tell(redaction, own.out, own.method)
    return redaction.exit_code


def _tell(redaction: "Redaction", out: Path, method: str) -> None:
    held, written = redaction.held_back, [picture for picture in redaction.pictures if picture.output]
    regions = sum(len(picture.faces) for picture in written)
    say(
        f"Wrote {len(written)} of {len(redaction.pictures)} pictures to {out}, with {regions} regions redacted."
    )
    if held:
        say(f"\nHeld back ({len(held)}):")
        for picture in held[:_LISTED]:
            say(
                f"  {picture.problem}"
                if str(picture.source) in picture.problem
                else f"  {picture.source}: {picture.problem}"
            )
        if len(held) > _LISTED:
            say(f"  and {len(held) - _LISTED} more, all listed in {redaction.boxes}")
    for note in redaction.notes:
        say(f"\n{note}")
    doubtful = sum(bool(picture.problem) for picture in written)
    say(
        f"\nDetectors miss faces. Before publishing, go through the sheets in {redaction.boxes.parent} and look for:"
    )
    if doubtful:
        say(f"  - the {doubtful} pictures marked in red as having only doubtful faces")
    say("  - faces with no box: small, turned away, partly hidden, in mirrors or on screens")
    say("  - name badges, plates, tattoos and other text, and names in the files' own names")
    say(
        f"Correct {redaction.boxes} (add rows, or write `none` under x1 where there is no face) and run again with "
        f"--faces {redaction.boxes}. That folder is not for publishing."
    )
    leak = (
        "Hair and clothes can still name people"
        if method == "black-box"
        else f"{method} can leave people nameable"
    )
    say(f"{leak}: `faceaudit redact-test --released {out} --gallery DIR` measures it.")
