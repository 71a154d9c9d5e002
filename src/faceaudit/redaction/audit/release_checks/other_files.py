"""Files that are published with a release, but are none of the pictures that the audit read."""

import codecs
import os
from collections.abc import Collection
from pathlib import Path

from faceaudit.data.pictures import SUFFIXES
from faceaudit.errors import some
from faceaudit.results.findings import Control

_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def other_files(folder: Path, pictures: Collection[Path]) -> Control:
    """A raw file, a video, a cache of thumbnails or a hidden folder may hold the originals."""
    read = set(pictures)
    # Links are followed, as they are for the pictures.
    files = (Path(place, name) for place, _, names in os.walk(folder, followlinks=True) for name in names)
    others = [path for path in files if path not in read and path.is_file()]
    unread = [path for path in others if _may_hold_pictures(path)]
    summary = (
        f"Beside its pictures, the release holds {len(others)} text or system files, which were not read."
    )
    if unread:
        kinds = sorted(
            {path.suffix.lower() or "no suffix" for path in unread}
        )  # a whole name may be a person's
        summary = (
            f"{len(unread)} hidden or other files ({some(kinds)}) could hold pictures, and were not examined."
        )
    return Control(
        name="other-files",
        status="not-run" if unread else "held",
        summary=summary,
        remedy="Leave only pictures and text files in the release, and no hidden folders.",
        figures={"files": len(others), "unread": len(unread)},
    )


def _may_hold_pictures(path: Path) -> bool:
    if path.name == ".DS_Store" or path.name.startswith("._"):
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    is_text = b"\0" not in start or start.startswith(_UTF_16)
    return not is_text or start.startswith(b"%PDF") or path.suffix.lower() in {".svg", *SUFFIXES}
