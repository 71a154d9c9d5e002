"""The picture that a row of a table of boxes names, also after a labelling tool has renamed it."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from faceaudit.data.files import name_in_table, name_key, name_within
from faceaudit.data.photo_labels import SPLITS, find_photos, path_parts
from faceaudit.data.pictures import list_pictures_and_videos
from faceaudit.data.tables import TextTable
from faceaudit.errors import InputError
from faceaudit.regions.box_rows import BoxRow

_UPLOADED = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")  # by Label Studio
_ROBOFLOW = re.compile(r"(.+?)(?:_([A-Za-z]{3,4}))?\.rf\.\w+\.\w+")
_EXPORT_FOLDER = re.compile(r"images|obj_\w+_data")


def pictures_named(table: Path, rows: Sequence[BoxRow], folder: Path) -> dict[str, Path]:
    """By the rows' `file`. One that is not in the folder is left out."""
    pictures = list_pictures_and_videos(folder)
    names = {name_within(folder, picture): picture for picture in pictures}
    exact = names | {name_in_table(name): picture for name, picture in names.items()}
    if copies := {row.file: os.path.abspath(row.copy) for row in rows if row.copy}:  # noqa: PTH100 (it undoes `..`)
        here = {os.path.abspath(picture): picture for picture in pictures}  # noqa: PTH100
        exact |= {name: here[copy] for name, copy in copies.items() if copy in here}
    lines = {row.file: row.line for row in reversed(rows)}
    found = {name: exact[name] for name in lines if name in exact}

    def loosely(spellings: Mapping[str, str], among: list[Path]) -> dict[str, Path]:
        place = TextTable(table, [], [], [lines[name] for name in spellings])
        photos = find_photos(list(spellings.values()), folder, place, lambda _: among) if spellings else []
        return {name: photo for name, photo in zip(spellings, photos, strict=True) if photo}

    # `redact` spells names exactly, so a file that it lists and that is gone is not its listed namesake.
    ours = {row.file for row in rows if row.version}
    with suppress(InputError):
        unlisted = sorted(set(pictures) - set(found.values()))
        converted = loosely({name: name for name in lines if name in ours and name not in found}, unlisted)
        claims = Counter(converted.values())
        found |= {name: picture for name, picture in converted.items() if claims[picture] == 1}
    theirs = [name for name in lines if name not in ours]
    if all(name in found for name in theirs):
        return found
    found = (
        loosely({name: name for name in theirs if name not in copies or name not in found}, pictures) | found
    )
    in_splits = any(
        SPLITS.fullmatch(part)
        for name in names
        for part in path_parts(f"{folder.resolve().name}/{name}")[:-1]
    )
    lost = {name: _within_export(_from_address(name), in_splits) for name in theirs if name not in found}
    guessed = loosely(lost, pictures)
    guessed |= _unhashed(table, {name: lost[name] for name in lost if name not in guessed}, pictures)
    _check_once(table, guessed)
    return found | guessed


def _from_address(name: str) -> str:
    """Label Studio names its own disk's files `/data/local-files/?d=PATH`, and others by URL."""
    if local := re.search(r"local-files/?\?d=(.+)", name):
        return unquote(local[1])
    return unquote(re.sub(r"^\w+://[^/]*/([^?]*).*", r"\1", name))


def _within_export(name: str, in_splits: bool) -> str:
    """Without the folders that the tool made. `train/1.jpg` is not `val/1.jpg`, if the pictures are so divided."""
    *folders, file = re.sub(r"^(.*/)?upload/\d+/", "", name.replace("\\", "/")).split("/")
    made = next((index for index, part in enumerate(folders) if _EXPORT_FOLDER.fullmatch(part)), None)
    if made is not None:
        folders = [part for part in folders[:made] if SPLITS.fullmatch(part)] + folders[made + 1 :]
    exported = made is not None or file.endswith(".txt")
    if exported and not in_splits and folders and SPLITS.fullmatch(folders[0]):
        folders = folders[1:]
    return "/".join([*folders, file])


def _unhashed(table: Path, names: Mapping[str, str], pictures: Iterable[Path]) -> dict[str, Path]:
    """The tools that add a hash also drop a name's folders, and drop or replace its punctuation."""
    files = {name: path.rpartition("/")[2] for name, path in names.items()}
    # Eight digits may be a date, unless other names show that they are hashes.
    uploaded = any((match := _UPLOADED.fullmatch(file)) and not match[1].isdigit() for file in files.values())
    by_letters = defaultdict(list)
    for picture in pictures:
        by_letters[_letters(picture.stem)].append(picture)
    found = {}
    for name, file in files.items():
        if match := _ROBOFLOW.fullmatch(file):
            given = Path(f"{match[1]}.{match[2] or 'jpg'}")
        elif (match := _UPLOADED.fullmatch(file)) and (uploaded or "upload/" in name):
            given = Path(match[2])
        else:
            continue
        alike = by_letters[_letters(given.stem)]
        alike = [one for one in alike if one.suffix.lower() == given.suffix.lower()] or alike
        alike = [one for one in alike if name_key(one.stem) == name_key(given.stem)] or alike
        if len(alike) > 1:
            raise InputError(
                f"In {table}, `{name}` could be {alike[0]} or {alike[1]}. Give its whole path, or redact the "
                "export's own pictures."
            )
        if alike:
            found[name] = alike[0]
    return found


def _letters(stem: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", stem).casefold())


def _check_once(table: Path, guessed: Mapping[str, Path]) -> None:
    first: dict[Path, str] = {}
    for name, picture in guessed.items():
        if first.setdefault(picture, name) != name:
            raise InputError(
                f"In {table}, `{first[picture]}` and `{name}` would both be {picture}, but may be other pictures or "
                "augmented copies. Keep one, or redact the export's own pictures."
            )


def homes(name: str, folders: Sequence[Path]) -> Collection[Path]:
    """The folders that hold exactly this file; else those whose name is in its path; else any of them."""
    if len(folders) == 1:
        return folders
    parents = set(map(name_key, name.replace("\\", "/").split("/")[:-1]))
    exact = [folder for folder in folders if not Path(name).is_absolute() and (folder / name).is_file()]
    return exact or [folder for folder in folders if name_key(folder.absolute().name) in parents] or folders
