"""Writing the review folder: the table of boxes, the map of names and the record."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace

from faceaudit.data.files import fingerprint, name_within
from faceaudit.data.output import write_table
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import CHANGED, RegionFinder
from faceaudit.redaction.resume import RedactedPicture
from faceaudit.regions.box_rows import CORNERS, FINGERPRINT, NO_FACE
from faceaudit.regions.boxes import version_of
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
    stated: str  # the fingerprint in the table
    version: str  # the file's own
    checked: bool


def write_review(
    destination: Destination, pictures: Sequence[RedactedPicture], finder: RegionFinder, method: Method
) -> list[ReviewItem]:
    def now(picture: RedactedPicture) -> str:
        with suppress(OSError):
            return version_of(picture.source)
        return ""

    versions = list(prefetch(now, pictures))
    table = finder.table
    earlier = RedactionRecord.read(destination.private)
    entries = []
    for picture, version in zip(pictures, versions, strict=True):
        # A changed file keeps its old fingerprint, and so stays held back, until somebody has checked it.
        stated = min(table.versions[picture.source]) if table and picture.problem == CHANGED else version
        checked = bool(table and picture.source in table.checked and stated == version)
        recalled = (
            earlier.near_misses.get(version, []) if earlier and finder.is_listed(picture.source) else []
        )
        near = picture.near or [Face(box, score=score) for box, score in recalled]
        name = name_within(destination.source, picture.source)
        entries.append(
            ReviewItem(replace(picture, near=() if checked else near), name, stated, version, checked)
        )
    destination.keep_edited_table()
    with destination.writing(destination.boxes, private=True) as draft:
        rows = ([row.get(name, "") for name in COLUMNS] for entry in entries for row in _rows(entry))
        write_table(draft, COLUMNS, rows, private=True)
    if destination.private.key.exists():
        pairs = sorted((entry.picture.output.name, entry.name) for entry in entries if entry.picture.output)
        with destination.writing(destination.private.names, private=True) as draft:
            write_table(draft, NAME_COLUMNS, pairs, private=True)
    detector = fingerprint([finder.face_model]) if finder.face_model else earlier and earlier.detector
    record = RedactionRecord(
        method=method.text,
        **asdict(finder.mask),
        detector=detector or None,
        corrected=table is not None,
        near_misses={
            e.version: [(f.box, f.score or 0) for f in e.picture.near] for e in entries if e.picture.near
        },
    )
    destination.write(destination.private.record, record.model_dump_json().encode(), private=True)
    return entries


def _rows(entry: ReviewItem) -> Iterator[dict[str, object]]:
    picture = entry.picture
    shared: dict[str, object] = {
        "file": entry.name,
        "note": picture.problem,
        FINGERPRINT: entry.stated,
        "checked": "yes" if entry.checked else "",
    }
    if not picture.regions:
        yield shared | {"x1": NO_FACE if picture.output else ""}
    for region in picture.regions:
        row = shared | {name: f"{corner:g}" for name, corner in zip(CORNERS, region.box, strict=True)}
        row |= {"person": region.person or "", "keep": region.keep, "kind": region.kind}
        if region.score is not None:
            row["score"] = f"{region.score:.2f}"
        if region.seconds is not None:
            row |= {"track": region.track, "seconds": f"{region.seconds:.3f}"}
        yield row
