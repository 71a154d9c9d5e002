"""What the review folder that `redact` wrote says of a release."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from pathlib import Path

from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.regions.box_entries import BoxEntry, version_of
from faceaudit.regions.box_table import write_boxes
from faceaudit.regions.boxes import BoxTable, read_boxes
from faceaudit.regions.geometry import overlap
from faceaudit.regions.region import Face, Region, faces_among
from faceaudit.regions.review_folder import RedactionRecord, ReviewFolder
from faceaudit.regions.track import EXTENSION, as_tracks

_HEAD = 0.5  # of a face, which the region `head` adds above it
_LONGEST_GAP = 2.1  # seconds; some faces show only to the thorough search, which runs every two


@dataclass(frozen=True)
class Reviewed:
    """It is empty where there is no such folder. Its word counts only for originals that have not changed since."""

    originals: dict[Path, Path] = field(default_factory=dict)  # of renamed files
    table: BoxTable | None = None
    record: RedactionRecord | None = None
    folder: ReviewFolder | None = None
    cover: Sequence[str] | None = None  # the kinds of region that `redact` was told to cover

    def regions(self, original: Path | None) -> list[Region]:
        if not (original and self.table) or self.table.is_outdated(original):
            return []
        return self.table.regions.get(original, [])

    def faces(self, original: Path | None) -> list[Face]:
        return faces_among(self.regions(original))

    def replaces(self, original: Path) -> bool | None:
        """Whether `redact` put new faces in place of this original's. None if nothing here says."""
        if not (self.record and self.faces(original)):
            return None
        return self.record.method.startswith(("k-same", "generative"))

    def margin(self) -> float | None:
        """The most by which a mask reaches past its face, as a share of that."""
        return self.record.margin + _HEAD * (self.record.region == "head") if self.record else None

    def checks(self, originals: Sequence[Path]) -> tuple[int, int, int]:
        """The files that were checked by eye, the random sample among them, and those in it with a missed face.

        The page offers the files in the order of their hashes, so any unbroken run from the first is such a sample.
        """
        if not (table := self.table):
            return 0, 0, 0
        checked = {path for path in table.checked.intersection(originals) if not table.is_outdated(path)}
        ordered = sorted(originals, key=lambda path: min(table.versions.get(path, [""])))
        sample = list(takewhile(lambda path: path in checked and path in table.versions, ordered))
        drawn = (
            any(_was_missed(track.best) for track in as_tracks(self.faces(path), 1.0)) for path in sample
        )
        return len(checked), len(sample), sum(drawn)

    def leave_named(self, bare: Mapping[Path, Sequence[Region]]) -> None:
        """Leave what the audit found bare, by original, for the review to show first."""
        if not (self.folder and self.table):
            return
        entries = [
            BoxEntry(self.folder.named, own.name, path, _as_suggestions(regions), version_of(path))
            for path, regions in bare.items()
            if regions and (own := self.table.entries.get(path))
        ]
        with suppress(InputError, OSError):  # a pipeline may mount the folder read-only
            if entries:
                write_boxes(self.folder.named, entries)
            else:
                self.folder.named.unlink(missing_ok=True)


def _was_missed(face: Region) -> bool:
    return face.origin != "detected" and face.keep != "dismissed"


def _as_suggestions(regions: Sequence[Region]) -> list[Region]:
    """Sightings of one thing in a video become one track, which reaches a little past them."""
    tracks: list[list[Region]] = []
    for region in sorted(regions, key=lambda one: one.seconds or 0):
        track = next((own for own in reversed(tracks) if _follows(own[-1], region)), [])
        tracks += [] if track else [track]
        track.append(region)
    for track in tracks:
        if (first := track[0].seconds) is not None:
            track.append(replace(track[-1], seconds=(track[-1].seconds or 0) + EXTENSION, score=None))
            track.insert(0, replace(track[0], seconds=max(0, first - EXTENSION), score=None))
    return [replace(key, track=n, keep="", person=None) for n, track in enumerate(tracks) for key in track]


def _follows(last: Region, region: Region) -> bool:
    gap = (region.seconds or 0) - (last.seconds or 0)
    return last.kind == region.kind and 0 < gap <= _LONGEST_GAP and overlap(last.box, region.box) > 0.3


def read_review(given: PathLike | None, release: Path, originals: Path | None) -> Reviewed:
    folder = ReviewFolder.of(release, given)
    if given and not (originals and folder.boxes.is_file()):
        raise InputError(
            f"--review needs --originals, and {folder.boxes} as `faceaudit redact` wrote it. Check both."
        )
    record = RedactionRecord.read(folder)
    cover = record.cover if record else None
    if not (originals and folder.boxes.is_file()):
        return Reviewed(cover=cover)
    table = read_boxes(folder.boxes, [originals])
    return Reviewed(folder.originals_of(release, originals), table, record, folder, cover)
