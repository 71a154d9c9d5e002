"""What tables of boxes say of each file.

A correction lists all of a file's boxes, in place of a search. It stands in `redact`'s own table or in a copy of that,
and holds for the pixels whose fingerprint it bears, under any name. Every other row only adds a box.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.added_boxes import left_out
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.table_copies import IndexedTable, Search, TableSnapshot, is_copy
from faceaudit.regions.box_entries import BoxEntry, distinct, read_entries, version_of
from faceaudit.regions.box_rows import UNCONFIRMED

NOT_SEARCHED = "no detector searched it"  # in a row's `note`


@dataclass(frozen=True)
class Said:
    """Of one file."""

    version: str = ""
    own: BoxEntry | None = None  # what `redact`'s table has for these very pixels
    extra: Sequence[BoxEntry] = ()
    outdated: BoxEntry | None = None  # what it has for other pixels of that name, if it has nothing for these

    @property
    def correction(self) -> BoxEntry | None:
        if not self.own or (NOT_SEARCHED in self.own.note and not self.own.checked):
            return None
        return None if self.own.regions is None and self._stated(self.extra) else self.own

    @property
    def added(self) -> list[BoxEntry]:
        """To the correction, or else to what a search finds."""
        return self._stated([*([self.own] if self.own and not self.correction else []), *self.extra])

    @staticmethod
    def _stated(entries: Iterable[BoxEntry]) -> list[BoxEntry]:
        return [entry for entry in entries if entry.regions is not None]


@dataclass(frozen=True)
class Corrections:
    said: Mapping[Path, Said] = field(default_factory=dict)  # of every file, if there is any table
    absent: Sequence[BoxEntry] = ()  # the corrections of pixels that are not here now
    fed_back: bool = False  # the review folder's table is in force, and no copy overrules it
    absent_read: bool = False
    notes: Sequence[str] = ()
    last: TableSnapshot = field(default_factory=TableSnapshot)

    @classmethod
    def read(
        cls, given: Path | None, destination: Destination, paths: Sequence[Path], search: Search
    ) -> Self:
        def table(path: Path | None, by_version: bool = False) -> IndexedTable:
            return IndexedTable(read_entries(path, [destination.source], by_version) if path else ())

        boxes, aside = destination.boxes, destination.private.absent
        in_place = bool(given and boxes.exists() and boxes.samefile(given))
        # First, so that a review's edit is either seen below, or merged when the run ends.
        own_table = in_place or destination.has_table
        snapshot = TableSnapshot.read(boxes, destination.source) if own_table else TableSnapshot()
        corrected = in_place or destination.is_corrected
        if not (given or corrected):
            return cls(last=snapshot)
        versions = dict(zip(paths, prefetch(version_of, paths), strict=True))
        last = IndexedTable(snapshot.entries)
        theirs = table(None if in_place else given)
        copy = is_copy(theirs, last, versions, search)
        kept = [last, table(aside if aside.exists() else None, by_version=True)] if corrected else []
        ours, extra = [theirs] if copy else [], IndexedTable() if copy else theirs
        for own in (*ours, *kept):
            _check_placed([one for one in own.entries if not one.version], destination)
        for own in (*ours, *([last] if corrected and destination.is_edited else [])):
            _check_placed(_misnamed(own), destination)
        _check_placed(extra.entries, destination)
        _check_current(extra.entries, set(versions.values()))
        said, used = {}, set()
        for path, version in versions.items():
            said[path], bearing = _said(path, version, [*ours, *kept], copy, extra)
            used |= {(entry.name, entry.version) for entry in bearing}
        absent = {
            (one.name, one.version): one
            for own in reversed([*ours, *kept])
            for one in own.entries
            if one.version not in ("", UNCONFIRMED) and one.regions is not None
            and (one.name, one.version) not in used
            and not (one.picture and versions[one.picture] == one.version)
        }  # fmt: skip
        if given and copy and corrected and given.stat().st_mtime < boxes.stat().st_mtime:
            _check_not_stale(said, last, given, boxes)
        notes = _notes(said, last, extra, boxes) if given and not in_place else []
        if corrected and not (in_place or copy):
            notes.append(
                f"The corrections in {boxes} were kept. To search every picture again, move that table away."
            )
        if absent:
            notes.append(f"The boxes of {len(absent)} files that are away or have changed wait in {aside}.")
        return cls(said, list(absent.values()), corrected and not copy, corrected, notes, snapshot)

    def of(self, path: Path) -> Said:
        return self.said.get(path) or Said()

    @property
    def entries(self) -> list[BoxEntry]:
        """All that are in force."""
        return [one for said in self.said.values() for one in (said.own, *said.extra, said.outdated) if one]


def _said(
    path: Path, version: str, ours: Sequence[IndexedTable], copy: bool, extra: IndexedTable
) -> tuple[Said, list[BoxEntry]]:
    """And the entries that the file took its correction from. `ours` are the newest first, led by any `copy`."""
    found = [own for own in (table.bearing(path, version) for table in ours) if own]
    if not (copy and ours[0].bearing(path, version)):
        found.sort(key=lambda own: own[0].picture != path)  # a file's own, before its duplicate's
    bearing = next(iter(found), [])
    added = extra.by_picture[path]
    if faceless := [one for one in added if one.regions == [] and version and one.version == version]:
        return Said(version, faceless[0]), bearing
    added = [one if version and one.version == version else _covering(one) for one in added]
    own = _agreed(bearing) if bearing else None
    named = next((table.by_picture[path][-1] for table in ours if table.by_picture[path]), None)
    if named and not (named.version or named.legacy):
        return Said(version, own, [_covering(named), *added]), bearing
    return Said(version, own, added, None if own else named), bearing


def _agreed(entries: Sequence[BoxEntry]) -> BoxEntry:
    """Of duplicates that were corrected differently, all that any of them covers."""
    stated = [entry for entry in entries if entry.regions is not None]
    if len(stated) < 2:
        return (stated or entries)[0]
    regions = [
        region if region.track is None else replace(region, track=region.track * len(stated) + number)
        for number, entry in enumerate(stated)
        for region in entry.regions or ()
    ]
    return replace(stated[0], regions=distinct(regions), checked=all(entry.checked for entry in stated))


def _covering(entry: BoxEntry) -> BoxEntry:
    """Only rows that bear a file's fingerprint can leave a part of it visible."""
    regions = entry.regions and [replace(one, keep="") if one.kept else one for one in entry.regions]
    return replace(entry, regions=regions)


def _misnamed(table: IndexedTable) -> list[BoxEntry]:
    """Of no file, with new boxes under the fingerprint of a file that is here: rows that were copied and renamed."""
    return [
        entry
        for entry in table.entries
        if not entry.picture and entry.version != UNCONFIRMED
        for other in table.by_version[entry.version]
        if other.picture and left_out(entry.regions or (), other.regions or ())
    ]


def _check_placed(entries: Sequence[BoxEntry], destination: Destination) -> None:
    if lost := [entry for entry in entries if entry.regions and not entry.picture]:
        raise InputError(
            f"{lost[0].table} has boxes for files that are not in {destination.source}: "
            f"{some((entry.name for entry in lost), 3)}. A slip in a name would leave that face visible, so correct "
            "or remove those rows."
        )


def _check_current(entries: Sequence[BoxEntry], versions: set[str]) -> None:
    """A fingerprint of another file that is here came with a copied row, and says nothing."""
    if stale := [
        entry for entry in entries if entry.regions and entry.version and entry.version not in versions
    ]:
        raise InputError(
            f"{some((entry.name for entry in stale), 3)} changed since the boxes in {stale[0].table} were drawn. "
            "Check them, and clear their `fingerprint`."
        )


def _check_not_stale(said: Mapping[Path, Said], last: IndexedTable, given: Path, boxes: Path) -> None:
    """A copy that was saved before a box was drawn says nothing of that box."""
    if uncovered := [
        own.correction.name
        for path, own in said.items()
        for drawn in [
            [one for one in last.boxes(path, own.version) if one.origin != "detected" and not one.kept]
        ]
        if own.correction and left_out(drawn, own.correction.regions or ())
    ]:
        raise InputError(
            f"{given} is older than {boxes}, and would uncover boxes that were added to {some(uncovered, 3)}. Leave "
            "out --faces to keep them, or delete them with `faceaudit review`."
        )


def _notes(said: Mapping[Path, Said], last: IndexedTable, extra: IndexedTable, boxes: Path) -> list[str]:
    """On a table that was given."""
    notes = []
    if any(entry.version or entry.legacy for entry in extra.entries):
        notes.append(
            f"{extra.entries[0].table} lacks much of redact's own table, so its rows were added and no box was "
            f"deleted. To delete boxes, use `faceaudit review` or edit {boxes} itself."
        )
    in_force = (one for own in said.values() for entry in own.extra for one in entry.regions or ())
    stated = (one for entry in extra.entries if entry.regions for one in entry.regions)
    if sum(one.kept for one in stated) > sum(one.kept for one in in_force):
        notes.append(
            f"Rows with no `fingerprint` cannot keep a face visible, so theirs were covered. Keep them in {boxes}."
        )
    covered = {
        path: [one for one in last.boxes(path, own.version) if not one.kept] for path, own in said.items()
    }
    fewer = [
        own.correction.name
        for path, own in said.items()
        if own.correction
        and not all(one.doubtful for one in left_out(covered[path], own.correction.regions or ()))
    ]
    if fewer:
        notes.append(f"The table deletes boxes that were drawn or surely detected, in {some(fewer)}.")
    return notes
