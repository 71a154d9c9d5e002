"""Tables of boxes: `file,x1,y1,x2,y2` and, if known, `person`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.files import fingerprint, name_key
from faceaudit.data.photo_labels import find_photos
from faceaudit.data.pictures import list_pictures_and_videos
from faceaudit.data.tables import TextTable
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.regions.box_rows import BoxRow, read_rows
from faceaudit.regions.region import Region


@dataclass(frozen=True)
class BoxTable:
    """Boxes in pixels of the upright picture. A picture whose rows are blank is not among `regions`."""

    path: Path
    regions: dict[Path, list[Region]]
    names_people: bool
    unmatched: list[str]  # the files with a box that are in none of the folders
    versions: dict[Path, set[str]]
    listed: set[Path]  # those with any row, blank or not
    checked: set[Path]  # by eye
    sizes: dict[Path, str]  # that the boxes were drawn on, where the table says

    def is_outdated(self, picture: Path) -> bool:
        """Any row may vouch for the picture, since added rows are often copies of another picture's."""
        return picture in self.versions and version_of(picture) not in self.versions[picture]

    def of(self, picture: Path, width: int, height: int) -> list[Region] | None:
        regions = self.regions.get(picture)
        if self.sizes.get(picture, "") not in ("", f"{width}×{height}"):
            raise InputError(
                f"The boxes in {self.path} were drawn on {self.sizes[picture]} pixels, but {picture} is "
                f"{width}×{height} when upright. Give pixels of the upright picture."
            )
        for x1, y1, x2, y2 in (region.box for region in regions or ()):
            if x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
                raise InputError(
                    f"{self.path} puts a box at {x1:g},{y1:g},{x2:g},{y2:g}, outside {picture}, which is "
                    f"{width}×{height} when upright. Give pixels of the upright picture."
                )
        return regions


def version_of(picture: Path) -> str:
    return f"sha256:{fingerprint([picture])[:12]}"


def read_boxes(path: Path, folders: Sequence[Path]) -> BoxTable:
    table, rows = read_rows(path)
    pairs = _placed(table, rows, folders)
    # A fingerprint that no found file bears is of a file that was moved or deleted, and not a slip in a name.
    gone = {row.version for row in rows if row.version} - {row.version for row, _ in pairs}
    pairs += _moved([row for row in rows if row.version in gone], folders, {picture for _, picture in pairs})
    if not pairs:
        raise InputError(
            f"No picture that {path} names, such as {rows[0].file}, is in {folders[0]}. Check the paths."
        )
    regions: dict[Path, dict[object, Region]] = {}
    versions: dict[Path, set[str]] = {}
    for row, picture in pairs:
        if row.version:
            versions.setdefault(picture, set()).add(row.version)
        if row.regions is not None:
            known = regions.setdefault(picture, {})
            for region in row.regions:
                if known.setdefault(
                    key := (region.kind, region.box, region.track, region.seconds), region
                ).kept:
                    known[key] = region  # of two rows that disagree, the one that covers counts
    found = {row.file for row, _ in pairs}
    lost = (row.file for row in rows if row.regions and row.file not in found and row.version not in gone)
    return BoxTable(
        path,
        regions={picture: list(known.values()) for picture, known in regions.items()},
        names_people=any(row.names_person for row in rows),
        unmatched=list(dict.fromkeys(lost)),
        versions=versions,
        listed={picture for _, picture in pairs},
        checked={picture for row, picture in pairs if row.checked},
        sizes={picture: row.drawn_on for row, picture in pairs},
    )


def _placed(table: TextTable, rows: list[BoxRow], folders: Sequence[Path]) -> list[tuple[BoxRow, Path]]:
    """Each row with the file that it names in each of the folders."""
    homes = {name: _homes(name, folders) for name in {row.file for row in rows}}
    pairs = []
    for folder in dict.fromkeys(folders):
        own = [index for index, row in enumerate(rows) if folder in homes[row.file]]
        part = replace(table, lines=[table.lines[index] for index in own])
        found = find_photos([rows[index].file for index in own], folder, part, list_pictures_and_videos)
        pairs += [(rows[index], picture) for index, picture in zip(own, found, strict=True) if picture]
    return pairs


def _moved(rows: list[BoxRow], folders: Sequence[Path], placed: set[Path]) -> list[tuple[BoxRow, Path]]:
    """Each row with its file, if that now has another name."""
    if not rows:
        return []
    others = [path for folder in folders for path in list_pictures_and_videos(folder) if path not in placed]
    now = defaultdict(list)
    for path, version in zip(others, prefetch(version_of, others), strict=True):
        now[version].append(path)
    return [(row, path) for row in rows for path in now[row.version]]


def _homes(name: str, folders: Sequence[Path]) -> Sequence[Path]:
    """The folders that hold exactly this file; else those whose name is in its path; else any of them."""
    parents = set(map(name_key, name.replace("\\", "/").split("/")[:-1]))
    exact = [folder for folder in folders if not Path(name).is_absolute() and (folder / name).is_file()]
    return exact or [folder for folder in folders if name_key(folder.absolute().name) in parents] or folders
