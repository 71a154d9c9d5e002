"""Writing the review folder: the table of boxes, the map of names and the records."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from faceaudit.data.files import fingerprint, name_in_table, name_within
from faceaudit.data.output import write_table
from faceaudit.execution.threads import prefetch
from faceaudit.redaction.corrections import NOT_SEARCHED
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.last_run import LastRun, folder_state, made
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.resume import RedactedPicture
from faceaudit.regions.box_edits import Edit
from faceaudit.regions.box_entries import BoxEntry, version_of
from faceaudit.regions.box_rows import CHANGED, UNCONFIRMED
from faceaudit.regions.box_table import write_boxes
from faceaudit.regions.review_folder import NAME_COLUMNS, RedactionRecord


def write_review(
    destination: Destination,
    pictures: Sequence[RedactedPicture],
    finder: RegionFinder,
    method: Method,
    run: LastRun,
) -> None:
    corrections, private = finder.corrections, destination.private
    earlier = RedactionRecord.read(private)

    def write(path: Path, entries: Iterable[BoxEntry]) -> None:
        with destination.writing(path, private=True) as draft:
            write_boxes(draft, entries)

    sources = [picture.source for picture in pictures]
    versions = list(prefetch(lambda path: corrections.of(path).version or version_of(path), sources))
    entries, files, near_misses = [], {}, {}
    for picture, version in zip(pictures, versions, strict=True):
        entries.append(entry := _entry(destination, picture, version, finder))
        files[entry.name] = made(entry, version, picture.output, destination.out)
        recalled = earlier and corrections.of(picture.source).correction and earlier.near_misses.get(version)
        if not entry.checked and (near := [(one.box, one.score or 0) for one in picture.near] or recalled):
            near_misses[version] = near
    detector = fingerprint([finder.face_model]) if finder.face_model else earlier and earlier.detector
    with private.locked_table():
        edits = corrections.last.edits_since()
        entries, absent = _with_edits(list(zip(versions, entries, strict=True)), corrections.absent, edits)
        record = RedactionRecord(
            method=method.text,
            **asdict(finder.mask),
            detector=detector or None,
            corrected=bool(corrections.said or edits),
            cover=list(finder.kinds) if finder.kinds else None,
            held_back=frozenset(own for one, own in zip(pictures, versions, strict=True) if not one.output),
            near_misses=near_misses,
        )
        # In this order, a run that is stopped anywhere leaves each correction in a table that the next one reads.
        destination.keep_tables(corrections.fed_back, corrections.absent_read)
        destination.write(private.record, record.model_dump_json().encode(), private=True)
        if absent:
            write(private.absent, [*(e for e in corrections.entries if e.table == private.absent), *absent])
        write(private.boxes, entries)
        if absent:
            write(private.absent, absent)
        else:
            private.absent.unlink(missing_ok=True)
        if private.key.exists():
            pairs = ((own.output, name) for name, own in files.items() if own.output)
            with destination.writing(private.names, private=True) as draft:
                write_table(draft, NAME_COLUMNS, sorted(pairs), private=True)
        run = replace(run, files=files, release_state=folder_state(destination.out))
        destination.write(private.last_run, run.to_json(), private=True)
    destination.remove_static_page()


def _entry(
    destination: Destination, picture: RedactedPicture, version: str, finder: RegionFinder
) -> BoxEntry:
    said = finder.corrections.of(picture.source)
    regions = list(picture.regions) if picture.regions or picture.output else None
    if regions is None and said.own:  # what failed this time takes no correction with it
        regions = said.own.regions
    notes = [picture.problem]
    still_due = not picture.output and said.own and not said.correction
    if still_due or finder.is_unsearched(picture.source):
        notes.append(NOT_SEARCHED)
    return BoxEntry(
        destination.boxes,
        name_in_table(name_within(destination.source, picture.source)),
        picture.source,
        regions,
        UNCONFIRMED if picture.problem == CHANGED else version,
        checked=bool(said.own and said.own.checked),
        watched=said.own.watched if said.own else (),
        note="; ".join(filter(None, notes)),
    )


def _with_edits(
    present: Sequence[tuple[str, BoxEntry]],
    absent: Sequence[BoxEntry],
    edits: Sequence[tuple[Edit, BoxEntry]],
) -> tuple[list[BoxEntry], list[BoxEntry]]:
    """The rows of the files that are here and of those that are away, with what was edited while `redact` ran."""
    rows = [*present, *((entry.version, entry) for entry in absent)]
    for edit, edited in edits:
        if all(version != edit.version for version, _ in rows):
            rows.append((edit.version, edited))
        rows = [(version, edit.applied(own) if version == edit.version else own) for version, own in rows]
    entries = [entry for _, entry in rows]
    return entries[: len(present)], entries[len(present) :]
