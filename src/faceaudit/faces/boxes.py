"""Tables of face boxes: `file,x1,y1,x2,y2` and, if known, `person`."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.files import fingerprint, name_key
from faceaudit.data.photo_labels import FILE_COLUMNS, find_photos
from faceaudit.data.tables import is_blank, read_table
from faceaudit.errors import InputError
from faceaudit.faces.frames import Face

CORNERS = ("x1", "y1", "x2", "y2")
NO_FACE = "none"  # under x1, it says that somebody looked and the picture shows no face
FINGERPRINT = "fingerprint"  # the column that says which version of the file the boxes were drawn on
_FILE = FILE_COLUMNS[:-1]
_PERSON = ("person", "identity", "name")


@dataclass(frozen=True)
class BoxTable:
    """Boxes in pixels of the upright picture. A picture whose rows are blank is not among `faces`."""

    path: Path
    faces: dict[Path, list[Face]]
    names_people: bool
    unmatched: list[str]  # the files with a box that are in none of the folders
    versions: dict[Path, set[str]]

    def is_outdated(self, picture: Path) -> bool:
        """Any row may vouch for the picture, since added rows are often copies of another picture's."""
        return picture in self.versions and version_of(picture) not in self.versions[picture]

    def of(self, picture: Path, width: int, height: int) -> list[Face] | None:
        faces = self.faces.get(picture)
        for x1, y1, x2, y2 in (face.box for face in faces or ()):
            if x1 >= width or y1 >= height or x2 <= 0 or y2 <= 0:
                raise InputError(
                    f"{self.path} puts a face at {x1:g},{y1:g},{x2:g},{y2:g}, outside {picture}, which is "
                    f"{width}×{height} when upright. Give pixels of the upright picture."
                )
        return faces


def version_of(picture: Path) -> str:
    return f"sha256:{fingerprint([picture])[:12]}"


def read_boxes(path: Path, folders: Sequence[Path]) -> BoxTable:
    table = read_table(path, [*_FILE, *CORNERS])
    files, corners = table.column(*_FILE), list(zip(*map(table.column, CORNERS), strict=True))
    people = table.column(*_PERSON) if table.find(*_PERSON) else [""] * len(files)
    scores = table.column("score") if table.find("score") else [""] * len(files)
    stated = table.column(FINGERPRINT) if table.find(FINGERPRINT) else [""] * len(files)
    listed = [
        _faces(cells, person, score, f"{path}, line {line}")
        for cells, person, score, line in zip(corners, people, scores, table.lines, strict=True)
    ]
    homes = {name: _homes(name, folders) for name in set(files)}
    faces: dict[Path, list[Face]] = {}
    versions: dict[Path, set[str]] = {}
    matched = set()
    for folder in dict.fromkeys(folders):
        rows = [row for row, name in enumerate(files) if folder in homes[name]]
        part = replace(table, lines=[table.lines[row] for row in rows])
        for row, picture in zip(rows, find_photos([files[row] for row in rows], folder, part), strict=True):
            if picture:
                matched.add(row)
                if stated[row].lower().startswith("sha256:"):
                    versions.setdefault(picture, set()).add(stated[row].lower())
                if (found := listed[row]) is not None:
                    known = faces.setdefault(picture, [])
                    known += [new for new in found if all(new.box != old.box for old in known)]
    if not matched:
        raise InputError(
            f"No picture that {path} names, such as {files[0]}, is in {folders[0]}. Check the paths."
        )
    unmatched = dict.fromkeys(name for row, name in enumerate(files) if row not in matched and listed[row])
    return BoxTable(path, faces, not all(map(is_blank, people)), list(unmatched), versions)


def _homes(name: str, folders: Sequence[Path]) -> Sequence[Path]:
    """The folders that hold exactly this file; else those whose name is in its path; else any of them."""
    parents = set(map(name_key, name.replace("\\", "/").split("/")[:-1]))
    exact = [folder for folder in folders if not Path(name).is_absolute() and (folder / name).is_file()]
    return exact or [folder for folder in folders if name_key(folder.absolute().name) in parents] or folders


def _faces(cells: tuple[str, ...], person: str, score: str, place: str) -> list[Face] | None:
    if cells[0].casefold() == NO_FACE:
        return []
    if not any(cells):
        return None
    # A box may start at 1.234, but no face ends there.
    grouped = [cell for cell in cells if re.search(r",\d{3}$", cell)]
    grouped += [cell for cell in cells[2:] if re.fullmatch(r"[1-9]\.\d{3}", cell)]
    if grouped:
        raise InputError(f"{place}: `{grouped[0]}` may be thousands. Write pixels with no separator.")
    try:
        x1, y1, x2, y2 = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError as error:
        raise InputError(
            f"{place}: `{', '.join(cells)}` is not four numbers. Give x1, y1, x2, y2 in pixels."
        ) from error
    if not (math.isfinite(x1 + y1 + x2 + y2) and x2 - x1 > 1 and y2 - y1 > 1):
        raise InputError(
            f"{place}: `{', '.join(cells)}` is not a box. Give its top left corner and then its bottom right one, "
            "in pixels, not a width and height or shares of the picture."
        )
    sureness = float(score.replace(",", ".")) if re.fullmatch(r"0?[.,]\d+", score) else None
    return [Face((x1, y1, x2, y2), None if is_blank(person) else person, score=sureness)]
