"""Tables with a row per photo: a plain one, CelebA's attribute file, or FairFace's."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from faceaudit.data.files import name_in_table, name_key, name_within
from faceaudit.data.pictures import list_pictures
from faceaudit.data.tables import TextTable, is_blank, read_table
from faceaudit.errors import InputError, some

FILE_COLUMNS = ("file", "filename", "file_name", "image", "image_id", "path", "photo", "picture", "")
PERSON_COLUMNS = ("person", "person_id", "identity", "identity_id", "subject", "subject_id", "name")
SPLITS = re.compile(r"(train|val|valid|validation|dev|test)(ing)?_?\d*")
_FITTING = 0.9
_HAIR = ("black", "blond", "brown", "gray")


@dataclass(frozen=True)
class PhotoLabels:
    """The rows whose photo is in the folder. Every column has one cell per photo; blank is unknown."""

    path: Path
    photos: list[Path]
    columns: dict[str, list[str]]  # by `name_key`
    missing: int  # rows whose photo is not there

    def find(self, *names: str) -> str:
        """The first of these names that heads a column."""
        for name in map(name_key, names):
            if name in self.columns:
                return name
        raise InputError(f"{self.path} has no column `{names[0]}`, only {some(self.columns, 8)}. Add one.")


def read_photo_labels(path: Path, folder: Path, wanted: Collection[str]) -> PhotoLabels:
    """`wanted` holds the headers of interest; they help to find the header row."""
    table = read_table(path, [*wanted, *FILE_COLUMNS[:-1], "blond_hair"])
    files = table.column(*FILE_COLUMNS)
    columns = {name: _cells(table, name) for name in table.columns if name != table.find(*FILE_COLUMNS)}
    rows: dict[Path, int] = {}
    for row, photo in enumerate(find_photos(files, folder, table)):
        first = rows.setdefault(photo, row) if photo else row
        if first != row and any(cells[first] != cells[row] for cells in columns.values()):
            raise InputError(
                f"{path}, lines {table.lines[first]} and {table.lines[row]}, label one photo differently. Keep one."
            )
    if not rows:
        raise InputError(
            f"No photo that {path} names, such as {files[0]}, is in {folder}. "
            "Check that the table is this folder's, and name the folder as its rows do."
        )
    kept = {name: [cells[row] for row in rows.values()] for name, cells in columns.items()}
    return PhotoLabels(
        path, list(rows), _from_celeba(kept) | kept | _from_flags(kept), len(set(files)) - len(rows)
    )


def find_photos(
    files: list[str], folder: Path, table: TextTable, listing: Callable[[Path], list[Path]] = list_pictures
) -> list[Path | None]:
    """The picture that each cell names, whatever its letter case, slashes, suffix or leading folders."""
    exact = {name_within(folder, photo): photo for photo in listing(folder)}
    if exact.keys() >= set(files):
        return [exact[name] for name in files]
    spelt = exact | {name_in_table(name): photo for name, photo in exact.items()}
    top = name_key(folder.resolve().name)
    by_tail = defaultdict(list)
    by_path = defaultdict(list)
    for name, photo in exact.items():
        by_path[parts := path_parts(name)].append(photo)
        for start in range(len(parts) + 1):
            by_tail[(top, *parts)[start:]].append(photo)
    found: list[Path | None] = []
    # Rows that fit only if `folder` once had another name, with that name.
    renamed: dict[int, tuple[str, ...]] = {}
    for row, (name, line) in enumerate(zip(files, table.lines, strict=True)):
        parts = path_parts(name)
        matches = [spelt[name]] if name in spelt else by_tail.get(parts, [])
        if not matches and (start := next((n for n in range(1, len(parts)) if parts[n:] in by_path), 0)):
            matches = by_path[parts[start:]]
            renamed |= {row: parts[:start]} if parts[start - 1] != top else {}
        if len(matches) > 1:
            raise InputError(
                f"{table.path}, line {line}: `{name}` could be {matches[0]} or {matches[1]}. "
                f"Give its whole path within {folder}."
            )
        found.append(matches[0] if matches else None)
    # FairFace's train/1.jpg and val/1.jpg are different people, so a bare name needs the table to fit the folder.
    former = {parts[-1] for parts in renamed.values()}
    bare = any(photo and photo.parent == folder for photo in map(found.__getitem__, renamed))
    fits = len(set(found) - {None}) >= _FITTING * max(len(exact), len(set(files)))
    if (
        len(set(renamed.values())) > 1
        or (SPLITS.fullmatch(top) and any(map(SPLITS.fullmatch, former)))
        or (bare and not fits)
    ):
        return [None if row in renamed else photo for row, photo in enumerate(found)]
    return found


def path_parts(name: str) -> tuple[str, ...]:
    """A path as `name_key`s, without its suffix."""
    *folders, file = name.replace("\\", "/").split("/")
    stem = file.rpartition(".")[0] or file
    return tuple(name_key(part) for part in (*folders, stem) if part not in ("", ".")) or ("",)


def _cells(table: TextTable, name: str) -> list[str]:
    cells = table.column(name)
    blanks = set(filter(is_blank, set(cells)))
    return ["" if cell in blanks else cell for cell in cells] if blanks else cells


def _is_flag(cells: list[str]) -> bool:
    return set(cells) <= {"1", "-1", "0", ""}


def _from_flags(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    """A column of 1 and -1 (or 0), such as CelebA's `Eyeglasses`, has the values `x` and `no_x`."""
    return {
        name: list(map({"": "", "1": name, "0": f"no_{name}", "-1": f"no_{name}"}.__getitem__, cells))
        for name, cells in columns.items()
        if _is_flag(cells) and name not in ("gender", "sex")
    }


def _from_celeba(columns: dict[str, list[str]]) -> dict[str, list[str]]:
    derived = {}
    if "male" in columns and _is_flag(columns["male"]):
        derived["gender"] = [cell and ("male" if cell == "1" else "female") for cell in columns["male"]]
    if all(f"{colour}_hair" in columns for colour in _HAIR):
        flags = zip(*(columns[f"{colour}_hair"] for colour in _HAIR), strict=True)
        derived["hair_color"] = [_HAIR[row.index("1")] if row.count("1") == 1 else "" for row in flags]
    return derived
