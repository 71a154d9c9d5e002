"""Photos grouped by person."""

from pathlib import Path

from faceaudit.data.files import subfolders
from faceaudit.data.pictures import list_pictures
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
