"""`redact`'s table of boxes beside another: a later state of it, a corrected copy, or rows taken out of it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from faceaudit.redaction.added_boxes import left_out
from faceaudit.regions.box_edits import Edit, FileState
from faceaudit.regions.box_entries import BoxEntry, read_entries
from faceaudit.regions.region import Region
from faceaudit.regions.review_folder import file_stamp

REVIEWED = "saved by the review page"  # in a row's `note`, by 0.2.0's page
_LISTED_BY_A_COPY = 0.9  # of the files
_SAMPLE = 8

type Search = Callable[[Path], Sequence[Region] | None]  # None where no search can be made


class IndexedTable:
    def __init__(self, entries: Sequence[BoxEntry] = ()) -> None:
        self.entries = entries
        self.by_picture: dict[Path | None, list[BoxEntry]] = defaultdict(list)
        self.by_version: dict[str, list[BoxEntry]] = defaultdict(list)
        for entry in entries:
            self.by_picture[entry.picture].append(entry)
            self.by_version[entry.version] += [entry] if entry.version else []

    def bearing(self, picture: Path, version: str) -> list[BoxEntry]:
        """The entry of these pixels under this name, or else those of the same pixels under any."""
        named = [one for one in self.by_picture[picture] if one.legacy or one in self.by_version[version]]
        return named[:1] or self.by_version[version]

    def boxes(self, picture: Path, version: str) -> list[Region]:
        return [region for entry in self.bearing(picture, version) for region in entry.regions or ()]


@dataclass(frozen=True)
class TableSnapshot:
    """The review folder's table as a run read it. A review may go on writing it."""

    path: Path = Path()
    source: Path = Path()
    stamp: object = None
    entries: Sequence[BoxEntry] = ()

    @classmethod
    def read(cls, path: Path, source: Path) -> Self:
        return cls(path, source, file_stamp(path), read_entries(path, [source]))

    def edits_since(self) -> list[tuple[Edit, BoxEntry]]:
        """Each with the entry that it gave."""
        if not self.stamp or file_stamp(self.path) in (None, self.stamp):
            return []
        earlier, edits = {entry.name: entry for entry in self.entries}, []
        for entry in read_entries(self.path, [self.source]):
            old = earlier.get(entry.name)
            before, after = FileState.of(old) if old else FileState(), FileState.of(entry)
            if old and before.confirmed and after.confirmed and old.version != entry.version:
                before = FileState()
            if before != after and (known := entry if after.confirmed else before.confirmed and old):
                edits.append((Edit(known.version, before, after), entry))
        return edits


def is_copy(table: IndexedTable, last: IndexedTable, versions: Mapping[Path, str], search: Search) -> bool:
    """Whether a box that the table lacks was deleted on purpose, and not just left behind when rows were copied.

    A copy lists nearly every file. Unless the page saved it, it also has most of the boxes that `redact` found.
    """
    if not any(entry.version or entry.legacy for entry in table.entries):
        return False

    def lists(own: IndexedTable, path: Path) -> bool:
        return bool(own.by_picture[path]) or any(not one.picture for one in own.by_version[versions[path]])

    known = [path for path in versions if lists(last, path)] or list(versions)
    if sum(lists(table, path) for path in known) < _LISTED_BY_A_COPY * len(known):
        return False
    if any(REVIEWED in entry.note for entry in table.entries):
        return True
    same = [path for path in known if table.bearing(path, versions[path])]
    found = {path: last.boxes(path, versions[path]) for path in same if last.bearing(path, versions[path])}
    if not found:
        sample = same[:: len(same) // _SAMPLE + 1]
        found = {path: list(seen) for path in sample if (seen := search(path)) is not None}
    if not found:
        return not same or any(one.score for path in same for one in table.boxes(path, versions[path]))
    sure = {path: [one for one in regions if not one.doubtful] for path, regions in found.items()}
    found = sure if any(sure.values()) else found
    lacking = sum(
        len(left_out(regions, table.boxes(path, versions[path]))) for path, regions in found.items()
    )
    return not lacking or 2 * lacking < sum(map(len, found.values()))
