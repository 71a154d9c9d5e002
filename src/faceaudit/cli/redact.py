"""`faceaudit redact`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from faceaudit.cli import options
from faceaudit.cli.console import say
from faceaudit.cli.redact_test import METHODS, REDACTION, DiffusionModel, Margin, Region, Shape

if TYPE_CHECKING:
    from faceaudit.redaction.release import Redaction

_LISTED = 20


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The pictures, in any tree of folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where the redacted copies go.")],
    method: Annotated[str, Option(metavar="NAME", help=f"{METHODS}.")] = "black-box",
    faces: Annotated[
        str, Option(metavar="detect|FILE", help="A table of boxes, such as a corrected boxes.csv.")
    ] = "detect",
    review: Annotated[
        Path | None, Option(metavar="DIR", help="For the sheets and boxes.csv; OUT-review if not given.")
    ] = None,
    region: Region = "face",
    shape: Shape = "rectangle",
    margin: Margin = 0.25,
    threshold: Annotated[
        float,
        Option(metavar="X", help="The least detector score that is redacted.", rich_help_panel=REDACTION),
    ] = 0.12,
    diffusion_model: DiffusionModel = None,
    detector: options.Detector = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    batch_size: options.BatchSize = None,
    seed: options.Seed = 0,
) -> int:
    """Redact the faces in a folder of pictures. Exits 3 if any picture was held back."""
    from faceaudit.redaction.release import redact

    redaction = redact(
        folder, out=out, method=method, faces=faces, review=review, region=region, shape=shape, margin=margin,
        threshold=threshold, diffusion_model=diffusion_model, detector=detector,
        device=device, precision=precision, batch_size=batch_size, seed=seed,
    )  # fmt: skip
    _tell(redaction, out, method)
    return redaction.exit_code


def _tell(redaction: "Redaction", out: Path, method: str) -> None:
    held, written = redaction.held_back, [picture for picture in redaction.pictures if picture.output]
    regions = sum(len(picture.spots) for picture in written)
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
