"""The labelled strangers, split by person: to attack a repair, and in turns to fit it and to try its settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.labelled_photos import read_labelled
from faceaudit.data.photo_labels import PERSON_COLUMNS
from faceaudit.errors import InputError

ATTACK_PHOTOS = 200  # of each value
LEAST_OF_A_VALUE = 40
_FOLDS = 3
_LEAST_FOLDERS = 50  # fewer are more likely to be values or batches than people


@dataclass(frozen=True, eq=False)
class Strangers:
    folder: Path
    table: Path
    photos: list[Path]
    attributes: list[Attribute]
    values: list[np.ndarray]  # per attribute, each photo's; −1 is unknown
    person: np.ndarray  # as far as the table or the folders say


@dataclass(frozen=True, eq=False)
class Split:
    """Indices of photos. `attack` holds an array of shape (values, tuples) for each attribute."""

    attack: list[np.ndarray]
    repair: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]  # of the repair's photos: fitted, and held out

    @property
    def attacked(self) -> np.ndarray:
        return np.unique(np.concatenate([own.ravel() for own in self.attack]))


def read_strangers(folder: Path, table: Path, wanted: Sequence[Attribute]) -> Strangers:
    labelled, attributes, values = read_labelled(folder, table, wanted)
    for attribute, own in zip(attributes, values, strict=True):
        counts = np.bincount(own[own >= 0])
        if counts.min() < LEAST_OF_A_VALUE:
            raise InputError(
                f"{table} has only {counts.min()} photos whose {attribute.name} is "
                f"{attribute.values[counts.argmin()]}. A repair needs {LEAST_OF_A_VALUE} of each value, and does far "
                "better with 1,000. Add some, or choose the other values with --value."
            )
    kept = np.flatnonzero(np.max(values, axis=0) >= 0)
    folders = [str(photo.parent) for photo in labelled.photos]
    names = next((labelled.columns[key] for key in PERSON_COLUMNS if key in labelled.columns), None)
    names = names or (folders if len(set(folders)) >= _LEAST_FOLDERS else [""] * len(folders))
    person = np.unique([name or f"\0{index}" for index, name in enumerate(names)], return_inverse=True)[1]
    photos = [labelled.photos[index] for index in kept]
    return Strangers(folder, table, photos, attributes, [own[kept] for own in values], person[kept])


def split_strangers(
    strangers: Strangers, rows: np.ndarray, members: np.ndarray, same: float, seed: int
) -> Split:
    """Two of the `rows` show one person if their cosine reaches `same`. Whoever is among the `members` is left out."""
    rng = np.random.default_rng(seed)
    free = rng.permutation(np.flatnonzero(~_resemble(rows, members, same)))

    def draw(pool: np.ndarray, values: np.ndarray, most: int) -> list[np.ndarray]:
        return [pool[values[pool] == value][:most] for value in range(values.max() + 1)]

    def without(pool: np.ndarray, taken: np.ndarray) -> np.ndarray:
        pool = pool[~np.isin(strangers.person[pool], strangers.person[taken])]
        return pool[~_resemble(rows[pool], rows[taken], same)]

    # The attributes draw on the same few photos, so that most are left for the fit.
    drawn = [draw(free[: len(free) // 3], values, ATTACK_PHOTOS) for values in strangers.values]
    attack = [np.stack([group[: min(map(len, groups))] for group in groups]) for groups in drawn]
    rest = without(free, np.concatenate([own.ravel() for own in attack]))
    folds = [(without(rest, held), held) for held in by_person(strangers, rest, _FOLDS)]
    for attribute, values, own in zip(strangers.attributes, strangers.values, attack, strict=True):
        fewest = np.min(
            [[list(map(len, draw(part, values, len(part)))) for part in fold] for fold in folds], (0, 2)
        )
        if min(fewest[0] // 3, fewest[1], own.shape[1] // 2) < 2:
            raise InputError(
                f"Too few different people are left with each value of {attribute.name}, once the model's own and "
                "repeated ones are set aside. Give photos of more strangers."
            )
    return Split(attack, rest, folds)


def by_person(strangers: Strangers, photos: np.ndarray, parts: int) -> list[np.ndarray]:
    """The photos in so many parts, which share no person and have about as many of each value."""
    people, first = np.unique(strangers.person[photos], return_index=True)
    ordered = people[np.lexsort([first, *(values[photos[first]] for values in strangers.values)])]
    return [photos[np.isin(strangers.person[photos], ordered[part::parts])] for part in range(parts)]


def _resemble(rows: np.ndarray, others: np.ndarray, same: float) -> np.ndarray:
    parts = np.array_split(rows, len(rows) * len(others) // 2**24 + 1)
    return np.concatenate([(part @ others.T).max(axis=1, initial=-1) >= same for part in parts])
