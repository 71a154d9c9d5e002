"""Photos grouped by person."""

import re
from pathlib import Path

from faceaudit.data.files import name_key, subfolders
from faceaudit.data.pictures import list_pictures, list_videos
from faceaudit.errors import InputError


def read_people(folder: Path) -> dict[str, list[Path]]:
    """Each person's photos, from a folder per person or a flat folder with one photo each.

    The order is torchvision's `ImageFolder` order. An empty folder keeps its place, with no photos.
    """
    people = {path.name: list_pictures(path) for path in subfolders(folder)}
    if any(people.values()):
        return people
    people = {}
    for path in list_pictures(folder):
        people.setdefault(path.stem, []).append(path)
    if not people:
        raise InputError(
            f"{folder} holds no pictures. Give a folder with one subfolder of photos per person."
        )
    return people


def owners_in(folder: Path) -> dict[Path, str]:
    """Each picture and video with the person whom its folder, or in a flat folder its name, stands for."""
    videos = {path: path.relative_to(folder) for path in list_videos(folder)}
    filmed = {path: name.parts[0] if name.parent.parts else name.stem for path, name in videos.items()}
    people = read_people(folder) if not videos or list_pictures(folder) else {}
    return {path: person for person, paths in people.items() for path in paths} | filmed


def find_classes(wanted: list[str], names: list[str]) -> list[int | None]:
    """Where each wanted name stands among `names`. Spreadsheets turn `007` into `7`, and that still matches."""

    def loose(name: str) -> int | str:
        number = whole_number(name)
        return name_key(name) if number is None else number

    exact = {name: index for index, name in enumerate(names)}
    similar: dict[int | str, int | None] = {}
    for index, key in enumerate(map(loose, names)):
        similar[key] = None if key in similar else index
    return [exact[name] if name in exact else similar.get(loose(name)) for name in wanted]


def whole_number(cell: str) -> int | None:
    match = re.fullmatch(r"(-?\d{1,18})(?:[.,]0{1,2})?", cell)
    return int(match[1]) if match else None
