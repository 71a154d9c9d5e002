"""Files that are published with a release, but are none of the pictures that the audit read."""

import codecs
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from faceaudit.data.files import every_file, is_system_file, name_within
from faceaudit.data.pictures import SUFFIXES
from faceaudit.data.tables import MAX_TEXT_BYTES
from faceaudit.errors import some
from faceaudit.execution.progress import tracked
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.names import KnownNames
from faceaudit.inspection.metadata.text_files import examine_text
from faceaudit.reports.wording import counted
from faceaudit.results.findings import Control

_UTF_16 = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass(frozen=True)
class OtherFiles:
    texts: Mapping[Path, Examination]
    unread: Sequence[Path]

    def control(self) -> Control:
        """A raw file, a video, a cache of thumbnails or a hidden folder may hold the originals."""
        summary = (
            f"Beside the pictures, the audit read {counted(len(self.texts), 'file')} of text or annotations."
        )
        if self.unread:
            # Only the suffixes, since a name may be a person's.
            kinds = sorted({path.suffix.lower() or "no suffix" for path in self.unread})
            summary = f"{counted(len(self.unread), 'other file')} ({some(kinds)}) could hold pictures unseen."
        return Control(
            name="other-files",
            status="not-run" if self.unread else "held",
            summary=summary,
            remedy="Leave only pictures and text files in the release, and no hidden folders.",
            figures={"files": len(self.texts) + len(self.unread), "unread": len(self.unread)},
        )


def other_files(
    folder: Path, pictures: Collection[Path], annotations: Mapping[Path, Examination], known: KnownNames
) -> OtherFiles:
    siblings = {path.with_suffix(""): path for path in pictures} | {path: path for path in pictures}
    names = {name for path in pictures for name in (path.name, path.stem, name_within(folder, path))}
    others = [
        path
        for path in every_file(folder)
        if siblings.get(path) != path and path not in annotations and not is_system_file(path)
    ]

    def examine(path: Path) -> Examination | None:
        return (
            examine_text(path, siblings.get(path.with_suffix("")), names, known) if _is_text(path) else None
        )

    found = dict(zip(others, tracked("Reading the other files", examine, others), strict=True))
    texts = {path: examination for path, examination in found.items() if examination}
    return OtherFiles({**annotations, **texts}, [path for path in others if path not in texts])


def _is_text(path: Path) -> bool:
    if path.suffix.lower() in SUFFIXES or path.stat().st_size > MAX_TEXT_BYTES:
        return False
    content = path.read_bytes()
    return (b"\0" not in content or content.startswith(_UTF_16)) and not content.startswith(b"%PDF")
