"""A table of boxes, by picture, as the audit reads it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from faceaudit.data.pictures import list_pictures_and_videos
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.regions.box_entries import BoxEntry, read_entries, version_of
from faceaudit.regions.box_rows import UNCONFIRMED
from faceaudit.regions.region import Region


@dataclass(frozen=True)
class BoxTable:
    """Boxes in pixels of the upright picture. A picture whose rows are blank is not among `regions`."""

    path: Path
    entries: dict[Path, BoxEntry]
    unmatched: list[str]  # the files with a box that are in none of the folders

    @cached_property
    def regions(self) -> dict[Path, list[Region]]:
        return {path: entry.regions for path, entry in self.entries.items() if entry.regions is not None}

    @cached_property
    def names_people(self) -> bool:
        return any(region.person for regions in self.regions.values() for region in regions)

    @cached_property
    def versions(self) -> dict[Path, set[str]]:
        return {path: {entry.version} for path, entry in self.entries.items() if entry.version}

    @cached_property
    def checked(self) -> set[Path]:
        return {path for path, entry in self.entries.items() if entry.checked}

    def is_outdated(self, picture: Path) -> bool:
        return picture in self.versions and version_of(picture) not in self.versions[picture]

    def of(self, picture: Path, width: int, height: int) -> list[Region] | None:
        if picture in self.entries:
            self.entries[picture].check_fit(picture, width, height)
        return self.regions.get(picture)


def read_boxes(path: Path, folders: Sequence[Path]) -> BoxTable:
    entries = read_entries(path, folders)
    placed = {entry.picture: entry for entry in entries if entry.picture}
    moved = {one.version: one for one in entries if not one.picture and one.version not in ("", UNCONFIRMED)}
    if moved:
        others = [one for folder in folders for one in list_pictures_and_videos(folder) if one not in placed]
        versions = zip(others, prefetch(version_of, others), strict=True)
        placed |= {picture: moved[version] for picture, version in versions if version in moved}
    if not placed:
        raise InputError(
            f"No picture that {path} names, such as {entries[0].name}, is in {folders[0]}. Check the paths."
        )
    # A file with a fingerprint was moved or deleted, and its name is no slip.
    unmatched = [one.name for one in entries if one.regions and not (one.picture or one.version)]
    return BoxTable(path, placed, unmatched)
