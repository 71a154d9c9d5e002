"""What is stored beside an attack set: how it was made, and what became of every photo."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from faceaudit.results.record import Record


class Cell(Record):
    """One value's picture in a tuple."""

    passed: bool = True
    score: float | None = None  # the filter's probability of the intended value
    attempts: int = 1
    source: str  # the file that it came from, relative to the input folder
    sha256: str


class Entry(Record):
    name: str
    cells: dict[str, Cell] = {}
    skipped: str | None = None  # why the photo was never edited

    @property
    def kept(self) -> bool:
        return bool(self.cells) and all(cell.passed for cell in self.cells.values())


class Manifest(Record):
    format_version: Literal[1] = 1
    settings: dict[str, Any]
    tuples: list[Entry] = []


@dataclass(frozen=True)
class SetSummary:
    """How an attack set turned out, over all the runs that made it."""

    attribute: str
    folder: Path
    values: list[str]
    kept: int
    tried: int
    failures: dict[str, int]  # by value, the commonest first
    retried: int  # kept tuples in which a value needed a stronger edit
    skipped: int  # photos that were unreadable, repeated or without a face
    wanted: int | None = None
    paired: bool = True  # False for pools, where the counts are of pictures
    matched: bool = False  # made of real photos
    # For each other label: the largest gap between two values in its shares, before matching and after.
    imbalance: dict[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def kept_share(self) -> float:
        return self.kept / max(1, self.tried)


def failures(entries: list[Entry]) -> dict[str, int]:
    failed = Counter(value for entry in entries for value, cell in entry.cells.items() if not cell.passed)
    return dict(failed.most_common())
