"""The `--verify` photos: known people, for checking that the audit is set up correctly."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from faceaudit.data.people import find_classes, read_people
from faceaudit.errors import InputError
from faceaudit.results.result import Input

_MOST_PHOTOS = 2000
_MOST_EACH = 5


@dataclass(frozen=True)
class Verification:
    """Photos in a seeded order in which everyone has a turn before anyone has a second."""

    photos: list[Path]
    classes: np.ndarray
    input: Input


def identify_classes(
    given: Input, classes: int, names: list[str] | None, verify: Path | None, seed: int
) -> tuple[list[str] | None, Verification | None]:
    """The classes' names, from the target's own `names` or else from the `verify` folders, and their photos."""
    if classes < 2:
        raise InputError(
            f"{given.name} gives one number per picture, not a score for each of several classes."
        )
    names = names if names and len(names) == classes else None
    if verify is None:
        return names, None
    people = read_people(verify)
    verification = choose_photos(verify, people, class_indices(verify, list(people), classes, names), seed)
    return names or (list(people) if len(people) == classes else None), verification


def choose_photos(
    folder: Path, people: Mapping[str, list[Path]], indices: list[int], seed: int
) -> Verification:
    """`indices` are the people's classes."""
    everyone = list(people.values())
    order = np.random.default_rng(seed).permutation(len(people))[:_MOST_PHOTOS]
    turns = [[(photo, indices[person]) for photo in everyone[person]] for person in order]
    rounds = list(zip_longest(*turns))[:_MOST_EACH]
    photos, classes = zip(
        *[entry for entries in rounds for entry in entries if entry][:_MOST_PHOTOS], strict=True
    )
    return Verification(list(photos), np.array(classes), Input.of("verify", folder, sorted(photos)))


def class_indices(folder: Path, found: list[str], classes: int, names: list[str] | None) -> list[int]:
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
