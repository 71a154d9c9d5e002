"""The `--verify` photos: known people, for checking that the audit is wired correctly."""

from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from faceaudit.attributes.labels import find_classes
from faceaudit.data.files import fingerprint
from faceaudit.errors import InputError

_MOST_PHOTOS = 2000
_MOST_EACH = 5


@dataclass(frozen=True)
class Verification:
    """Photos in a seeded order in which everyone has a turn before anyone has a second."""

    photos: list[Path]
    classes: np.ndarray


def choose_photos(
    folder: Path,
    people: dict[str, list[Path]],
    classes: int,
    names: list[str] | None,
    seed: int,
    enrolled: list[Path],
) -> Verification:
    """`names` are the model's own class names, if it has any. An `enrolled` photo would match itself."""
    indices = _class_indices(folder, list(people), classes, names)
    taken = {fingerprint([photo]) for photo in enrolled}
    rng = np.random.default_rng(seed)
    everyone = list(people.values())
    turns = [
        [
            (photo, indices[person])
            for photo in everyone[person]
            if not taken or fingerprint([photo]) not in taken
        ]
        for person in rng.permutation(len(people))[:_MOST_PHOTOS]
    ]
    rounds = list(zip_longest(*turns))[:_MOST_EACH]
    chosen = [entry for entries in rounds for entry in entries if entry][:_MOST_PHOTOS]
    if not chosen:
        raise InputError(
            f"Every photo in {folder} is also enrolled, and would match itself. Give --verify other photos."
        )
    return Verification([photo for photo, _ in chosen], np.array([index for _, index in chosen]))


def _class_indices(folder: Path, found: list[str], classes: int, names: list[str] | None) -> list[int]:
    if names or len(found) != classes:
        indices = find_classes(found, names or [str(index) for index in range(classes)])
        if None not in indices:
            return [index for index in indices if index is not None]
    if len(found) == classes:
        return list(range(classes))
    raise InputError(
        f"{folder} has {len(found)} people, but the model has {classes} classes, and not every folder is named after "
        "one. Give a folder for every class, or name each folder by its class's number. An embedding model needs "
        "--enrolled."
    )
