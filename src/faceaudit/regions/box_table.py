"""Writing a table of boxes in the review folder's own format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from faceaudit.data.output import write_table
from faceaudit.regions.box_columns import NO_FACE
from faceaudit.regions.box_entries import BoxEntry
from faceaudit.regions.box_rows import CORNERS, FINGERPRINT

COLUMNS = (
    "file",
    *CORNERS,
    "person",
    "score",
    "note",
    FINGERPRINT,
    "keep",
    "checked",
    "track",
    "seconds",
    "kind",
)


def write_boxes(path: Path, entries: Iterable[BoxEntry]) -> None:
    rows = ([row.get(name, "") for name in COLUMNS] for entry in entries for row in _cells(entry))
    write_table(path, COLUMNS, rows, private=True)


def _cells(entry: BoxEntry) -> Iterator[dict[str, object]]:
    watched = " ".join(f"{first:.3f}-{last:.3f}" for first, last in entry.watched)
    shared: dict[str, object] = {
        "file": entry.name,
        "note": entry.note,
        FINGERPRINT: entry.version,
        "checked": "yes" if entry.checked else watched,
    }
    if not entry.regions:
        yield shared | {"x1": "" if entry.regions is None else NO_FACE}
    for region in entry.regions or ():
        # Three decimals would read as thousands.
        row = shared | {
            name: f"{round(corner, 2):g}" for name, corner in zip(CORNERS, region.box, strict=True)
        }
        row |= {"person": region.person or "", "keep": region.keep, "kind": region.kind}
        if region.score is not None:
            row["score"] = f"{region.score:.2f}"
        if region.seconds is not None:
            row |= {"track": region.track, "seconds": f"{region.seconds:.3f}"}
        yield row
