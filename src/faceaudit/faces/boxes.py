"""Tables of face boxes: `file,x1,y1,x2,y2` and, if known, `person`."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from faceaudit.data.files import fingerprint, name_key
from faceaudit.data.people import whole_number
from faceaudit.data.photo_labels import FILE_COLUMNS, find_photos
from faceaudit.data.pictures import list_pictures_and_videos
from faceaudit.data.tables import is_blank, read_table
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.faces.coco import is_json, read_coco
from faceaudit.faces.frames import Face

CORNERS = ("x1", "y1", "x2", "y2")
NO_FACE = "none"  # under x1, it says that somebody looked and the picture shows no face
FINGERPRINT = "fingerprint"  # the column that says which version of the file the boxes were drawn on
_FILE = FILE_COLUMNS[:-1]
_YES = ("yes", "y", "true", "1", "x", "keep")
_NO = ("no", "n", "false", "0")
_PERSON = ("person", "identity", "name")


@dataclass(frozen=True)
class BoxTable:
    """Boxes in pixels of the upright picture. A picture whose rows are blank is not among `faces`."""

    path: Path
    faces: dict[Path, list[Face]]
    names_people: bool
    unmatched: list[str]  # the files with a box that are in none of the folders
    versions: dict[Path, set[str]]
    listed: set[Path]  # those with any row, blank or not
    checked: set[Path]  # by eye
    sizes: dict[Path, str]  # that the boxes were drawn on, where the table says

    def is_outdated(self, picture: Path) -> bool:
        """Any row may vouch for the picture, since added rows are often copies of another picture's."""
        return picture in self.versions and version_of(picture) not in self.versions[picture]

    def of(self, picture: Path, width: int, height: int) -> list[Face] | None:
        faces = self.faces.get(picture)
        if self.sizes.get(picture, "") not in ("", f"{width}×{height}"):
            raise InputError(
                f"The boxes in {self.path} were drawn on {self.sizes[picture]} pixels, but {picture} is "
                f"{width}×{height} when upright. Give pixels of the upright picture."
            )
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
    table = read_coco(path) if is_json(path) else read_table(path, [*_FILE, *CORNERS])

    def optional(*names: str) -> list[str]:
        return table.column(*names) if table.find(*names) else [""] * len(table.rows)

    files = table.column(*_FILE)
    people = optional(*_PERSON)
    stated = [cell.lower() for cell in optional(FINGERPRINT)]
    places = [f"{path}, line {line}" for line in table.lines]
    corners = zip(*map(table.column, CORNERS), strict=True)
    listed = list(map(_faces, corners, people, optional("score"), places))
    marks = map(_marks, optional("keep"), optional("track"), optional("seconds"), places)
    listed = [faces and [replace(faces[0], **mark)] for faces, mark in zip(listed, marks, strict=True)]
    pairs = []
    homes = {name: _homes(name, folders) for name in set(files)}
    for folder in dict.fromkeys(folders):
        rows = [row for row, name in enumerate(files) if folder in homes[name]]
        part = replace(table, lines=[table.lines[row] for row in rows])
        found = find_photos([files[row] for row in rows], folder, part, list_pictures_and_videos)
        pairs += [(row, picture) for row, picture in zip(rows, found, strict=True) if picture]
    # A fingerprint that no found file bears is of a file that was moved or deleted, and not a slip in a name.
    gone = {version for version in stated if version.startswith("sha256:")} - {
        stated[row] for row, _ in pairs
    }
    pairs += _moved(gone, stated, folders, {picture for _, picture in pairs})
    if not pairs:
        raise InputError(
            f"No picture that {path} names, such as {files[0]}, is in {folders[0]}. Check the paths."
        )
    faces: dict[Path, dict[object, Face]] = {}
    versions: dict[Path, set[str]] = {}
    for row, picture in pairs:
        if stated[row].startswith("sha256:"):
            versions.setdefault(picture, set()).add(stated[row])
        if (own := listed[row]) is not None:
            known = faces.setdefault(picture, {})
            for face in own:
                if known.setdefault(key := (face.box, face.track, face.seconds), face).kept:
                    known[key] = face  # of two rows that disagree, the one that covers counts
    matched = {row for row, _ in pairs}
    checks = optional("checked")
    sizes = optional("drawn_on")
    lost = (
        name
        for row, name in enumerate(files)
        if row not in matched and listed[row] and stated[row] not in gone
    )
    return BoxTable(
        path,
        {picture: list(known.values()) for picture, known in faces.items()},
        not all(map(is_blank, people)),
        list(dict.fromkeys(lost)),
        versions,
        {picture for _, picture in pairs},
        {picture for row, picture in pairs if checks[row].casefold() in _YES},
        {picture: sizes[row] for row, picture in pairs},
    )


def _moved(
    gone: set[str], stated: list[str], folders: Sequence[Path], placed: set[Path]
) -> list[tuple[int, Path]]:
    """The rows of each file that now has another name."""
    others = (
        [path for folder in folders for path in list_pictures_and_videos(folder) if path not in placed]
        if gone
        else []
    )
    now = defaultdict(list)
    for path, version in zip(others, prefetch(version_of, others), strict=True):
        now[version].append(path)
    return [(row, path) for row, version in enumerate(stated) if version in gone for path in now[version]]


def _marks(keep: str, track: str, seconds: str, place: str) -> dict[str, Any]:
    word = keep.casefold()
    if word not in (*_YES, *_NO, "matched") and not is_blank(word):
        raise InputError(f"{place}: `keep` is `yes`, `no` or blank, not `{keep}`.")
    marks: dict[str, Any] = {
        "keep": "yes" if word in _YES else "no" if word in _NO else word * (word == "matched")
    }
    if track or seconds:
        if whole_number(track) is None or not re.fullmatch(r"\d+([.,]\d+)?", seconds):
            raise InputError(
                f"{place}: a video's box needs a whole `track` number and its time in `seconds`."
            )
        marks |= {"track": whole_number(track), "seconds": float(seconds.replace(",", "."))}
    return marks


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
    sureness = float(score.replace(",", ".")) if re.fullmatch(r"0?[.,]\d+|1([.,]0+)?", score) else None
    return [Face((x1, y1, x2, y2), None if is_blank(person) else person, score=sureness)]
