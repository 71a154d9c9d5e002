"""`faceaudit redact`."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import say
from faceaudit.cli.options import METHODS, REDACTION, RedactionOptions, argument, keywords, margin_option
from faceaudit.engine.runtime import RUNNING, Runtime
from faceaudit.options import REQUIRED, option

if TYPE_CHECKING:
    from faceaudit.workflows.redact import Redaction

_LISTED = 20


@dataclass(kw_only=True)
class Options(RedactionOptions):
    folder: Path = argument("DIR", "The pictures and videos, in any tree of folders.")
    out: Path = option("DIR", "Where the redacted copies go.", REQUIRED)
    method: str = option("NAME", f"{METHODS}.", "black-box")
    cover: str = option(
        "KINDS", "Any of faces, text (with plates) and people, with commas between.", "faces,text"
    )
    faces: str = option(
        "detect|FILE",
        "Boxes to add: CSV, COCO, YOLO, Label Studio or VIA.",
        "detect",
    )
    review: Path | None = option("DIR", "For boxes.csv, which stays private; OUT-review if not given.")
    rename: bool = option(None, "Give the files names that say nothing.", False)
    keep_people: Path | None = option("DIR", "Photos of people who agreed to stay visible.")
    keep_audio: bool = option(None, "Keep the sound of videos. Voices name people.", False)
    seal: str | None = option(
        "RECIPIENT", "Encrypt the covered pixels to this age public key, for `restore`."
    )
    margin: float = margin_option(0.25)
    threshold: float = option("X", "The least detector score that is redacted.", 0.12, panel=REDACTION)
    recognizer: str | None = option(
        "MODEL", "Finds --keep-people, in place of the hub's SFace.", panel=RUNNING
    )


def command(own: Options, runtime: Runtime) -> int:
    """Redact the faces and text in a folder of pictures and videos. Exits 3 if any was held back.

    Example:
      faceaudit redact photos/ --out release/
    """
    from faceaudit.workflows.redact import redact

    redaction = redact(**keywords(own, runtime))
    _tell(redaction, own.folder, own.out, own.method, own.review)
    return redaction.exit_code


def _tell(redaction: Redaction, folder: Path, out: Path, method: str, review: Path | None) -> None:
    from faceaudit.data.pictures import is_video
    from faceaudit.regions.kinds import REGION_KINDS
    from faceaudit.regions.track import by_track

    held = redaction.held_back
    written = [picture for picture in redaction.pictures if picture.output]
    regions = [keys[0] for picture in written for keys in by_track(picture.regions)]
    kept = sum(region.kept for region in regions)
    covered = Counter(REGION_KINDS[region.kind].plural for region in regions if not region.kept)
    files = "files" if any(is_video(picture.source) for picture in written) else "pictures"
    kinds = (
        f" ({', '.join(f'{word}: {count}' for word, count in covered.items())})" if len(covered) > 1 else ""
    )
    say(
        f"Wrote {len(written)} of {len(redaction.pictures)} {files} to {out}, with {covered.total()} regions redacted"
        + (f"{kinds} and {kept} kept visible." if kept else f"{kinds}.")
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
    for problem in redaction.left_out[:_LISTED]:
        say(f"\nNot carried over: {problem}")
    for note in redaction.notes:
        say(f"\n{note}")
    say(f"\nDetectors miss faces. Before publishing, run `faceaudit review {review or out}` and look for:")
    say("  - faces with no box: small, turned away, partly hidden, in mirrors or on screens")
    say("  - text with no box, tattoos, and names in the files' own names (see --rename)")
    say(f"{redaction.boxes.parent} is not for publishing.")
    leak = (
        "Hair and clothes can still name people"
        if method == "black-box"
        else f"{method} can leave people nameable"
    )
    say(f"{leak}: `faceaudit redact-test --released {out} --originals {folder}` measures it.")
