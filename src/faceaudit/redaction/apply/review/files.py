"""Writing the review folder: the table of boxes, the map of names, the record and the page."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace

from faceaudit.data.files import fingerprint, name_within
from faceaudit.data.output import write_table
from faceaudit.execution.threads import prefetch
from faceaudit.faces.boxes import NO_FACE, version_of
from faceaudit.faces.frames import Face
from faceaudit.redaction.apply.destination import Destination
from faceaudit.redaction.apply.faces_to_redact import CHANGED, FaceFinder
from faceaudit.redaction.apply.resume import RedactedPicture
from faceaudit.redaction.apply.review.page import COLUMNS, Entry, write_page
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.review_folder import NAME_COLUMNS, RedactionRecord


def write_review(
    destination: Destination, pictures: Sequence[RedactedPicture], finder: FaceFinder, method: Method
) -> None:
    def now(picture: RedactedPicture) -> str:
        with suppress(OSError):
            return version_of(picture.source)
        return ""

    versions, table, earlier = (
        list(prefetch(now, pictures)),
        finder.table,
        RedactionRecord.read(destination.private),
    )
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
        entries.append(Entry(replace(picture, near=() if checked else near), name, stated, version, checked))
    destination.keep_edited_table()
    with destination.writing(destination.boxes, private=True) as draft:
        write_table(draft, COLUMNS, (row for entry in entries for row in _rows(entry)), private=True)
    if destination.private.key.exists():
        pairs = sorted((entry.picture.output.name, entry.name) for entry in entries if entry.picture.output)
        with destination.writing(destination.private.names, private=True) as draft:
            write_table(draft, NAME_COLUMNS, pairs, private=True)
    detector = fingerprint([finder.detector.path]) if finder.detector else earlier and earlier.detector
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
    write_page(destination, entries, finder.mask)


def _rows(entry: Entry) -> Iterator[Sequence[object]]:
    picture, checked = entry.picture, "yes" * entry.checked
    for face in picture.faces:
        score = "" if face.score is None else f"{face.score:.2f}"
        moment = ("", "") if face.seconds is None else (face.track, f"{face.seconds:.3f}")
        corners = (f"{corner:g}" for corner in face.box)
        yield (
            entry.name,
            *corners,
            face.person or "",
            score,
            picture.problem,
            entry.stated,
            face.keep,
            checked,
            *moment,
        )
    if not picture.faces:
        yield (
            entry.name,
            NO_FACE if picture.output else "",
            *[""] * 5,
            picture.problem,
            entry.stated,
            "",
            checked,
            "",
            "",
        )
