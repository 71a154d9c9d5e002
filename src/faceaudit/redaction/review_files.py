"""Writing the review folder: the table of boxes, the map of names and the record."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from faceaudit.data.files import fingerprint, name_in_table, name_within
from faceaudit.data.output import write_table
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.corrections import NOT_SEARCHED
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.resume import RedactedPicture
from faceaudit.regions.box_columns import NO_FACE
from faceaudit.regions.box_entries import BoxEntry, version_of
from faceaudit.regions.box_rows import CHANGED, CORNERS, FINGERPRINT, UNCONFIRMED
from faceaudit.regions.region import Face
from faceaudit.regions.review_folder import NAME_COLUMNS, RedactionRecord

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


@dataclass(frozen=True)
class ReviewItem:
    picture: RedactedPicture
    name: str  # within the source folder
    version: str  # the file's own fingerprint
    entry: BoxEntry  # as the table has it


def write_review(
    destination: Destination, pictures: Sequence[RedactedPicture], finder: RegionFinder, method: Method
) -> list[ReviewItem]:
    corrections, private = finder.corrections, destination.private
    earlier = RedactionRecord.read(private)

    def item(picture: RedactedPicture) -> ReviewItem:
        said = corrections.of(picture.source)
        version = said.version or version_of(picture.source)
        name = name_within(destination.source, picture.source)
        regions = list(picture.regions) if picture.regions or picture.output else None
        notes = [picture.problem]
        if regions is None and said.own:  # what failed this time takes no correction with it
            regions = said.own.regions
        still_due = not picture.output and said.own and not said.correction
        if still_due or finder.is_unsearched(picture.source):
            notes.append(NOT_SEARCHED)
        checked = bool(said.own and said.own.checked)
        stated = UNCONFIRMED if picture.problem == CHANGED else version
        note = "; ".join(filter(None, notes))
        entry = BoxEntry(
            private.boxes, name_in_table(name), picture.source, regions, stated, checked=checked, note=note
        )
        recalled = earlier.near_misses.get(version, []) if earlier and said.correction else []
        near = () if checked else picture.near or [Face(box, score=score) for box, score in recalled]
        return ReviewItem(replace(picture, regions=regions or (), near=near), name, version, entry)

    def write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        with destination.writing(path, private=True) as draft:
            write_table(draft, columns, rows, private=True)

    items = list(prefetch(item, pictures))
    detector = fingerprint([finder.face_model]) if finder.face_model else earlier and earlier.detector
    record = RedactionRecord(
        method=method.text,
        **asdict(finder.mask),
        detector=detector or None,
        corrected=bool(corrections.said),
        near_misses={
            i.version: [(f.box, f.score or 0) for f in i.picture.near] for i in items if i.picture.near
        },
    )
    # In this order, a run that is stopped anywhere leaves each correction in a table that the next one reads.
    destination.keep_tables(corrections.fed_back, corrections.absent_read)
    destination.write(private.record, record.model_dump_json().encode(), private=True)
    if corrections.absent:
        returned = [entry for entry in corrections.entries if entry.table == private.absent]
        write(private.absent, COLUMNS, _rows([*returned, *corrections.absent]))
    write(private.boxes, COLUMNS, _rows(one.entry for one in items))
    if corrections.absent:
        write(private.absent, COLUMNS, _rows(corrections.absent))
    else:
        private.absent.unlink(missing_ok=True)
    if private.key.exists():
        pairs = ((one.picture.output.name, one.entry.name) for one in items if one.picture.output)
        write(private.names, NAME_COLUMNS, sorted(pairs))
    return items


def _rows(entries: Iterable[BoxEntry]) -> Iterator[list[object]]:
    return ([row.get(name, "") for name in COLUMNS] for entry in entries for row in _cells(entry))


def _cells(entry: BoxEntry) -> Iterator[dict[str, object]]:
    shared: dict[str, object] = {
        "file": entry.name,
        "note": entry.note,
        FINGERPRINT: entry.version,
        "checked": "yes" if entry.checked else "",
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
