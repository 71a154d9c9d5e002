"""The review page: fixed files, and one script that holds this release's pictures and boxes."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

from faceaudit.data.files import name_within
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.review_files import COLUMNS, ReviewItem
from faceaudit.redaction.table_copies import REVIEWED
from faceaudit.regions.region import Region
from faceaudit.regions.track import by_track

_FIXED = ("review.html", "review-style.css", "review-edits.js", "review-view.js")


def write_page(destination: Destination, items: Sequence[ReviewItem], mask: Mask) -> None:
    source, out = (_address(folder, destination.review) for folder in (destination.source, destination.out))
    copies = {path.name for path in destination.review.glob("originals/*")}
    used: set[str] = set()

    def copy(path: Path, seconds: float | None = None) -> str | None:
        used.add(name := destination.copy_of(path, seconds).name)
        return f"originals/{name}" if name in copies else None

    def described(item: ReviewItem) -> dict[str, object]:
        picture, entry = item.picture, item.entry
        released = name_within(destination.out, picture.output) if picture.output else None
        return {
            "name": _text(item.name),
            "cell": entry.name,
            "released": released and _text(released),
            "output": released and f"{out}/{quote(os.fsencode(released))}",
            "original": copy(picture.source) or f"{source}/{quote(os.fsencode(item.name))}",
            "stills": [(time, address) for time in picture.stills if (address := copy(picture.source, time))],
            "size": picture.size,
            "note": _text(entry.note),
            "stated": entry.version,
            "version": item.version,
            "checked": entry.checked,
            "tracks": _tracks(picture.regions),
            "near": [face.box for face in picture.near],
        }

    x1, y1, x2, y2 = mask.box((0, 0, 1, 1))
    release = {
        "id": destination.origin[:16],
        "columns": COLUMNS,
        "reviewed": REVIEWED,
        "mask": {"sides": [-x1, -y1, x2 - 1, y2 - 1], "round": mask.shape == "ellipse"},
        "files": list(map(described, items)),
    }
    script = f"const release = JSON.parse({json.dumps(json.dumps(release, separators=(',', ':')))});\n"
    destination.write(destination.review / "review-pictures.js", script.encode(), private=True)
    for name in _FIXED:
        destination.write(
            destination.review / name, files(__package__).joinpath(name).read_bytes(), private=True
        )
    filmed = {destination.copy_of(item.picture.source).stem for item in items if item.picture.stills}
    for name in copies - used:
        if match := re.fullmatch(r"([0-9a-f]{16})(-[\d.]+)?\.jpg", name):
            path = destination.review / "originals" / name
            if match[1] in filmed:  # a frame of a video that is still here
                path.unlink()
            else:
                destination.withdrawn.take(path)


def _tracks(regions: Sequence[Region]) -> list[dict[str, object]]:
    """A picture's box is a track with one keyframe and no time."""
    return [
        {
            "kind": own[0].kind,
            "keep": min(own, key=lambda key: key.kept).keep,
            "person": own[0].person or "",
            "keys": [(key.seconds, *key.box, key.score) for key in own],
        }
        for own in by_track(regions)
    ]


def _address(folder: Path, page_folder: Path) -> str:
    """Relative, so that the folders can be moved together. On Windows they may be on different drives."""
    with suppress(ValueError):
        return quote(os.fsencode(Path(os.path.relpath(folder.resolve(), page_folder.resolve())).as_posix()))
    return folder.resolve().as_uri()


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()
