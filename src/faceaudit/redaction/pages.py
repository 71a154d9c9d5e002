"""`redact` works in pages: the pictures of one review sheet. A page is what a process takes, and what a rerun keeps."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from faceaudit.data.output import atomic
from faceaudit.redaction.photos import Spot
from faceaudit.redaction.review import PER_SHEET


@dataclass(frozen=True)
class RedactedPicture:
    source: Path
    output: Path | None  # None if it was held back
    spots: Sequence[Spot] = ()
    problem: str = ""  # why it was held back, or why it deserves a close look


@dataclass(frozen=True)
class Page:
    number: int
    outputs: dict[Path, Path]  # by source
    sheet: Path


def paginate(outputs: dict[Path, Path], review: Path) -> list[Page]:
    pairs = list(outputs.items())
    return [
        Page(number, dict(pairs[start : start + PER_SHEET]), review / f"sheet-{number:03}.jpg")
        for number, start in enumerate(range(0, len(pairs), PER_SHEET), start=1)
    ]


# A page's stamp, and for each picture whether it was written, its spots and its problem.
_RECORD = TypeAdapter(tuple[str, list[tuple[bool, list[Spot], str]]])


class Journal:
    """The pages that a run has finished, kept until it ends. `settings` holds all that decides the pixels."""

    def __init__(self, review: Path, settings: object) -> None:
        self._folder, self._settings = review / ".unfinished", settings

    def record(self, page: Page, pictures: Sequence[RedactedPicture]) -> None:
        rows = [(picture.output is not None, list(picture.spots), picture.problem) for picture in pictures]
        with atomic(self._folder / str(page.number), private=True) as draft:
            draft.write_bytes(_RECORD.dump_json((self._stamp(page), rows)))

    def recall(self, page: Page) -> list[RedactedPicture] | None:
        """The page's pictures, if it was finished under these settings and none of its files has changed since."""
        with suppress(OSError, ValueError):
            stamp, rows = _RECORD.validate_json((self._folder / str(page.number)).read_bytes())
            if stamp == self._stamp(page):
                return [
                    RedactedPicture(source, output if written else None, spots, problem)
                    for (source, output), (written, spots, problem) in zip(
                        page.outputs.items(), rows, strict=True
                    )
                ]
        return None

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _stamp(self, page: Page) -> str:
        files = states([*page.outputs, *page.outputs.values(), page.sheet])
        return hashlib.sha256(ascii((self._settings, files)).encode()).hexdigest()


def states(files: Sequence[Path]) -> list[tuple[str, int, int]]:
    """The name, size and time of change of each file that exists."""
    found = [(file.name, file.stat()) for file in files if file.exists()]
    return [(name, state.st_size, state.st_mtime_ns) for name, state in found]
