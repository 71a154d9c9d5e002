"""Writing a table of boxes in the review folder's own format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from faceaudit.data.output import write_table
from faceaudit.regions.box_columns import NO_FACE
from faceaudit.regions.box_entries import BoxEntry
from faceaudit.regions.box_rows import CORNERS, FINGERPRINT

COLUMNS = (
    "file", *CORNERS, "person", "score", "note", FINGERPRINT, "keep", "checked", "track", "seconds", "kind",
)  # fmt: skip


def write_boxes(path: Path, entries: Iterable[BoxEntry]) -> None:
    write_table(path, COLUMNS, (row for entry in entries for row in _rows(entry)), private=True)


def _rows(entry: BoxEntry) -> Iterator[tuple[object, ...]]:
    """A blank cell is None, which is written sooner than text."""
    watched = " ".join(f"{first:.3f}-{last:.3f}" for first, last in entry.watched)
    name, note, version = entry.name, entry.note or None, entry.version
    checked = "yes" if entry.checked else watched or None
    if not entry.regions:
        x1 = None if entry.regions is None else NO_FACE
        yield name, x1, *[None] * 5, note, version, None, checked, None, None, None
    for one in entry.regions or ():
        corners = [x if x % 1 else int(x) for x in map(rounded, one.box)]
        score = None if one.score is None else f"{one.score:.2f}"
        moment = (None, None) if one.seconds is None else (one.track, f"{one.seconds:.3f}")
        yield name, *corners, one.person, score, note, version, one.keep or None, checked, *moment, one.kind


def rounded(number: float) -> float:
    """Three decimals would read as thousands."""
    return round(100 * float(number)) / 100
