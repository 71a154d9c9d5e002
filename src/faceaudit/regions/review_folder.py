"""The private folder beside a release: its table of boxes, and the map of its names."""

import hmac
import os
import secrets
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from faceaudit.data.files import name_within
from faceaudit.data.output import write_text
from faceaudit.data.photo_labels import find_photos
from faceaudit.data.pictures import list_pictures_and_videos
from faceaudit.data.tables import read_table, read_text
from faceaudit.options import PathLike
from faceaudit.regions.geometry import Box
from faceaudit.results.record import Record

NAME_COLUMNS = ("released", "original")


@dataclass(frozen=True)
class ReviewFolder:
    path: Path

    @classmethod
    def of(cls, release: Path, given: PathLike | None) -> Self:
        return cls(Path(given) if given else release.resolve().with_name(f"{release.resolve().name}-review"))

    @property
    def boxes(self) -> Path:
        return self.path / "boxes.csv"

    @property
    def absent(self) -> Path:
        """The corrections of pixels that are not in the source now."""
        return self.path / "boxes-absent.csv"

    @property
    def names(self) -> Path:
        return self.path / "names.csv"

    @property
    def key(self) -> Path:
        return self.path / "names.key"

    @property
    def record(self) -> Path:
        return self.path / "redaction.json"

    @property
    def last_run(self) -> Path:
        return self.path / "last-run.json"

    @property
    def seals(self) -> Path:
        return self.path / "seals"

    def seal_of(self, name: Path) -> Path:
        """By the file's path within the release."""
        return self.seals / f"{name}.age"

    @property
    def named(self) -> Path:
        """The regions that the last audit found bare."""
        return self.path / "named-by-audit.csv"

    def locked_table(self) -> AbstractContextManager[object]:
        """Whoever writes the table of boxes holds this from reading it to writing it."""
        from filelock import FileLock

        return FileLock(self.path / ".boxes.lock")

    def make_key(self) -> None:
        if not self.key.exists():
            write_text(self.key, secrets.token_hex(32), private=True)

    def code_names(self, names: Iterable[str]) -> list[str]:
        """They say nothing without the key, and stay the same from run to run."""
        key = self.key.read_bytes()
        return [
            f"{int.from_bytes(hmac.digest(key, os.fsencode(name), 'sha256')[:8]) % 10**16:016}"
            for name in names
        ]

    def originals_of(self, release: Path, originals: Path) -> dict[Path, Path]:
        """Those that the map names and that are there."""
        if not self.names.is_file() or len(read_text(self.names).strip().splitlines()) < 2:
            return {}
        table = read_table(self.names, NAME_COLUMNS)
        released, found = table.column(NAME_COLUMNS[0]), []
        if self.key.is_file():  # it pairs any name exactly, however the map spells it
            paths = list_pictures_and_videos(originals)
            coded = dict(
                zip(self.code_names(name_within(originals, path) for path in paths), paths, strict=True)
            )
            found = [coded.get(Path(name).stem) for name in released]
        if not any(found):
            found = find_photos(table.column(NAME_COLUMNS[1]), originals, table, list_pictures_and_videos)
        return {release / new: old for new, old in zip(released, found, strict=True) if old}


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """It changes whenever the file is written or replaced. None if there is no such file."""
    with suppress(OSError):
        state = path.stat()
        return state.st_ino, state.st_size, state.st_mtime_ns
    return None


class RedactionRecord(Record):
    """How `redact` last made the release."""

    format_version: Literal[1] = 1
    method: str
    region: str
    shape: str
    margin: float
    detector: str | None  # its SHA-256
    corrected: bool  # the table of boxes holds more than a detector's word, and so must last
    cover: list[str] | None = None  # the kinds of region that were sought; with none stated, faces at most
    held_back: frozenset[str] = frozenset()  # by fingerprint; these may have been searched for faces only
    near_misses: dict[str, list[tuple[Box, float]]] = {}  # by fingerprint, with their scores

    @classmethod
    def read(cls, review: ReviewFolder) -> Self | None:
        with suppress(OSError, ValueError):
            return cls.model_validate_json(review.record.read_bytes())
        return None
