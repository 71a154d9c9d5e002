"""What tables of boxes say of each file.

A correction lists all of a file's boxes, in place of a search. It stands in `redact`'s own table or in a copy of that,
and holds for the pixels whose fingerprint it bears, under any name. Every other row only adds a box.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.added_boxes import left_out
from faceaudit.redaction.destination import Destination
from faceaudit.regions.box_entries import BoxEntry, distinct, read_entries, version_of
from faceaudit.regions.box_rows import UNCONFIRMED
from faceaudit.regions.region import Region

# In a row's `note`.
NOT_SEARCHED = "no detector searched it"
REVIEWED = "saved by the review page"

_LISTED_BY_A_COPY = 0.9  # of the files
_SAMPLE = 8

type Search = Callable[[Path], Sequence[Region] | None]  # None where no search can be made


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


class _Table:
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
class Corrections:
    said: Mapping[Path, Said] = field(default_factory=dict)  # of every file, if there is any table
    absent: Sequence[BoxEntry] = ()  # the corrections of pixels that are not here now
    fed_back: bool = False  # the review folder's table is in force, and no copy overrules it
    absent_read: bool = False
    notes: Sequence[str] = ()

    @classmethod
    def read(
        cls, given: Path | None, destination: Destination, paths: Sequence[Path], search: Search
    ) -> Self:
        def table(path: Path | None, by_version: bool = False) -> _Table:
            return _Table(read_entries(path, [destination.source], by_version) if path else ())

        boxes, aside = destination.boxes, destination.private.absent
        in_place = bool(given and boxes.exists() and boxes.samefile(given))
        corrected = in_place or destination.is_corrected
        if not (given or corrected):
            return cls()
        versions = dict(zip(paths, prefetch(version_of, paths), strict=True))
        last = table(boxes if corrected or destination.has_table else None)
        theirs = table(None if in_place else given)
        copy = _is_copy(theirs, last, versions, search)
        kept = [last, table(aside if aside.exists() else None, by_version=True)] if corrected else []
        ours, extra = [theirs] if copy else [], _Table() if copy else theirs
        here = set(versions.values())
        _check_placed(
            [one for own in (*ours, *kept) for one in own.entries if not one.version], here, destination
        )
        _check_placed(extra.entries, here, destination)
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
        notes = _notes(said, last, extra, boxes) if given and not in_place else []
        if corrected and not (in_place or copy):
            notes.append(
                f"The corrections in {boxes} were kept. To search every picture again, move that table away."
            )
        if absent:
            notes.append(f"The boxes of {len(absent)} files that are away or have changed wait in {aside}.")
        return cls(said, list(absent.values()), corrected and not copy, corrected, notes)

    def of(self, path: Path) -> Said:
        return self.said.get(path) or Said()

    @property
    def entries(self) -> list[BoxEntry]:
        """All that are in force."""
        return [one for said in self.said.values() for one in (said.own, *said.extra, said.outdated) if one]


def _said(
    path: Path, version: str, ours: Sequence[_Table], copy: bool, extra: _Table
) -> tuple[Said, list[BoxEntry]]:
    """And the entries that the file took its correction from. `ours` are the newest first, led by any `copy`."""
    found = [own for own in (table.bearing(path, version) for table in ours) if own]
    if not (copy and ours[0].bearing(path, version)):
        found.sort(key=lambda own: own[0].picture != path)  # a file's own, before its duplicate's
    bearing = next(iter(found), [])
    added = extra.by_picture[path] or [one for one in extra.by_version[version] if not one.picture]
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


def _is_copy(table: _Table, last: _Table, versions: Mapping[Path, str], search: Search) -> bool:
    """Whether a box that the table lacks was deleted on purpose, and not just left behind when rows were copied.

    A copy lists nearly every file. Unless the page saved it, it also has most of the boxes that `redact` found.
    """
    if not any(entry.version or entry.legacy for entry in table.entries):
        return False

    def lists(own: _Table, path: Path) -> bool:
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


def _check_placed(entries: Sequence[BoxEntry], here: set[str], destination: Destination) -> None:
    """Rows that only add have nowhere to wait for their file."""
    boxed = [entry for entry in entries if entry.regions and not (entry.version and entry.version in here)]
    if lost := [entry for entry in boxed if not entry.picture]:
        raise InputError(
            f"{lost[0].table} has boxes for files that are not in {destination.source}: "
            f"{some((entry.name for entry in lost), 3)}. A slip in a name would leave that face visible, so correct "
            "or remove those rows."
        )
    if stale := [entry for entry in boxed if entry.version]:
        raise InputError(
            f"{some((entry.name for entry in stale), 3)} changed since the boxes in {stale[0].table} were drawn. "
            "Check them, and clear their `fingerprint`."
        )


def _notes(said: Mapping[Path, Said], last: _Table, extra: _Table, boxes: Path) -> list[str]:
    """On a table that was given."""
    notes = []
    if any(entry.version or entry.legacy for entry in extra.entries):
        notes.append(
            f"{extra.entries[0].table} lacks much of redact's own table, so its rows were added and no box was "
            f"deleted. To delete boxes, use the review page or edit {boxes} itself."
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
