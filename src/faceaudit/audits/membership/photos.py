"""Whose photos are put to the model: members' fresh ones, strangers', and those that it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceaudit.audits.membership.scoring import LEAST_PEOPLE, Trials
from faceaudit.data.files import fingerprint
from faceaudit.data.people import find_classes, read_people
from faceaudit.data.pictures import list_pictures
from faceaudit.errors import InputError
from faceaudit.results.result import Input

MOST_EACH = 4
_MOST_SCORES = 2 * 10**8  # photos times classes, which is 0.8 GB for each query
TRAINED, FRESH, STRANGER = "trained-on", "members", "strangers"

type People = dict[str, list[Path]]


@dataclass(frozen=True)
class Folders:
    """Each role's people, with no photo twice."""

    people: dict[str, People]
    inputs: list[Input]
    notes: list[str]

    @property
    def members(self) -> list[str]:
        return list(self.people[FRESH])


@dataclass(frozen=True, eq=False)
class Photos:
    """A row for each. A member's number is their place in `Folders.members`, and strangers follow."""

    files: list[Path]
    person: np.ndarray
    role: np.ndarray

    def rows(self, *roles: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.role, roles))

    def of(self, *roles: str) -> list[Path]:
        return [self.files[row] for row in self.rows(*roles)]

    def of_people(self, photos: int) -> Trials:
        return Trials.of(self.rows(FRESH, STRANGER), self.person, self.role == FRESH, photos)

    def of_training(self) -> Trials:
        """Against fresh photos of the same people, so that knowing the person gives nothing away."""
        both = np.intersect1d(*(self.person[self.rows(role)] for role in (TRAINED, FRESH)))
        trained = self.rows(TRAINED)
        people, first, counts = np.unique(self.person[trained], return_index=True, return_counts=True)
        reference = np.full(self.person.max() + 1, -1)
        reference[people] = np.where(counts > 1, trained[first], -1)
        rows = np.setdiff1d(np.flatnonzero(np.isin(self.person, both)), reference)
        return Trials(
            rows[:, None], self.person[rows], self.role[rows] == TRAINED, reference[self.person[rows]]
        )

    def shared_count(self) -> int:
        """The most photos that a quarter of the members have, and of the strangers. Like must be set against like."""
        counts = [
            np.unique(self.person[self.rows(role)], return_counts=True)[1] for role in (FRESH, STRANGER)
        ]
        return int(min(np.sort(own)[-max(LEAST_PEOPLE, len(own) // 4)] for own in counts))


def read_folders(members: Path, strangers: Path, trained_on: Path | None, enrolled: Path | None) -> Folders:
    """A copy of a photo counts only in the first place where it occurs, since it is neither fresh nor a stranger's."""
    seen = {
        fingerprint([photo]) for photo in (list_pictures(enrolled) if enrolled and enrolled.is_dir() else ())
    }
    folders = {TRAINED: trained_on, FRESH: members, STRANGER: strangers}
    people: dict[str, People] = {}
    inputs, notes = [], []
    for role, folder in ((role, folder) for role, folder in folders.items() if folder):
        given = read_people(folder)
        digests = {photo: fingerprint([photo]) for own in given.values() for photo in own}
        first = {digest: photo for photo, digest in reversed(digests.items())}
        kept = {photo for digest, photo in first.items() if role == TRAINED or digest not in seen}
        seen |= first.keys()
        people[role] = {name: [photo for photo in own if photo in kept] for name, own in given.items()}
        copies = len(digests) - len(kept)
        if (count := sum(map(bool, people[role].values()))) < LEAST_PEOPLE:
            cause = (
                f", once {copies} copies of enrolled, training or members' photos are left out"
                if copies
                else ""
            )
            raise InputError(
                f"{folder} shows {count} people{cause}. Give --{role} at least {LEAST_PEOPLE}, with a folder for each "
                "or one photo each. No photo may serve in two places."
            )
        notes += [f"{copies} photos in --{role} are copies of others, and were left out."] if copies else []
        inputs.append(Input.of(role, folder, list(digests)))
    if trained_on:
        people[TRAINED] = _of_members(people[TRAINED], people[FRESH], trained_on)
    return Folders(people, inputs, notes)


def _of_members(trained: People, members: People, folder: Path) -> People:
    names = list(trained)
    places = zip(members, find_classes(list(members), names), strict=True)
    shared = {
        name: [] if place is None or not members[name] else trained[names[place]] for name, place in places
    }
    if (count := sum(map(bool, shared.values()))) < LEAST_PEOPLE:
        raise InputError(
            f"{folder} shares {count} people with --members, and {LEAST_PEOPLE} are needed. Give both a folder for "
            "each person, named alike."
        )
    return shared


def choose_photos(people: Mapping[str, People], classes: int, seed: int) -> Photos:
    """A few of everyone or, where their scores would not fit in memory, of a random share of the people."""
    rng = np.random.default_rng(seed)
    members = len(people[FRESH])
    rows = [
        (own[index], person, role)
        for role, everyone in people.items()
        for person, own in enumerate(everyone.values(), members * (role == STRANGER))
        for index in rng.permutation(len(own))[:MOST_EACH]
    ]
    share = _MOST_SCORES / (len(rows) * classes)
    sides = [len(people[role]) for role in (FRESH, STRANGER)]
    kept = np.concatenate([rng.permutation(count) < max(share * count, 20 * LEAST_PEOPLE) for count in sides])
    files, person, role = zip(*(row for row in rows if kept[row[1]]), strict=True)
    return Photos(list(files), np.array(person), np.array(role))
