"""The labelled strangers, split three ways by person: to fit a repair, to choose its settings, and to attack it."""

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
_MOST_TO_CHOOSE = 400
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
    choice: np.ndarray
    fit: np.ndarray

    @property
    def repair(self) -> np.ndarray:
        """Once the settings are chosen, their photos join the fit."""
        return np.concatenate([self.fit, self.choice])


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
    drawn = [draw(rest[-(len(rest) // 4) :], values, _MOST_TO_CHOOSE) for values in strangers.values]
    choice = np.unique(np.concatenate([group for groups in drawn for group in groups]))
    return Split(attack, choice, without(rest, choice))


def _resemble(rows: np.ndarray, others: np.ndarray, same: float) -> np.ndarray:
    parts = np.array_split(rows, len(rows) * len(others) // 2**24 + 1)
    return np.concatenate([(part @ others.T).max(axis=1, initial=-1) >= same for part in parts])
