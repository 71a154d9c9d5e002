"""What the review folder that `redact` wrote says of a release."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.regions.boxes import BoxTable, read_boxes
from faceaudit.regions.region import Face, faces_among
from faceaudit.regions.review_folder import RedactionRecord, ReviewFolder
from faceaudit.regions.track import as_tracks

_HEAD = 0.5  # of a face, which the region `head` adds above it


@dataclass(frozen=True)
class Reviewed:
    """It is empty where there is no such folder. Its word counts only for originals that have not changed since."""

    originals: dict[Path, Path] = field(default_factory=dict)  # of renamed files
    table: BoxTable | None = None
    record: RedactionRecord | None = None

    def faces(self, original: Path | None) -> list[Face]:
        if not (original and self.table) or self.table.is_outdated(original):
            return []
        return faces_among(self.table.regions.get(original, ()))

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
            any(track.best.origin != "detected" for track in as_tracks(self.faces(path), 1.0))
            for path in sample
        )
        return len(checked), len(sample), sum(drawn)


def read_review(given: PathLike | None, release: Path, originals: Path | None) -> Reviewed:
    folder = ReviewFolder.of(release, given)
    if given and not (originals and folder.boxes.is_file()):
        raise InputError(
            f"--review needs --originals, and {folder.boxes} as `faceaudit redact` wrote it. Check both."
        )
    if not (originals and folder.boxes.is_file()):
        return Reviewed()
    table = read_boxes(folder.boxes, [originals])
    return Reviewed(folder.originals_of(release, originals), table, RedactionRecord.read(folder))
