"""The audited system, as something that scores every class for a picture."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from faceaudit.data.people import read_people
from faceaudit.data.pictures import Picture, read_shrunken
from faceaudit.engine.inference import Engine
from faceaudit.engine.matching import templates, unit
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, my_share, processes
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Preprocessing

# Cosines become logits at about the scale that margin-based face losses use.
_COSINE_SCALE = 30.0
_GLANCED_SIDE = 640


class Target(Protocol):
    class_names: list[str] | None

    def scores(self, pictures: Sequence[Picture], label: str = "") -> np.ndarray:
        """Shape (pictures, classes)."""


class Classifier:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.class_names = engine.model.class_names
        self.preprocessing = engine.model.preprocessing
        self._glanced: dict[Path, np.ndarray] = {}

    def scores(self, pictures: Sequence[Picture], label: str = "") -> np.ndarray:
        return self._run(pictures, self.preprocessing, label)

    def trial(
        self, photos: list[Path], classes: np.ndarray, preprocessing: Preprocessing
    ) -> tuple[np.ndarray, np.ndarray]:
        """A cheap look at one preprocessing: scores for the photos, and the column that is right for each."""
        return as_logits(self._glance(photos, preprocessing)), classes

    def _glance(self, photos: list[Path], preprocessing: Preprocessing) -> np.ndarray:
        """A search tries the same photos dozens of times, so each is decoded once."""
        fresh = [photo for photo in photos if photo not in self._glanced]
        self._glanced |= zip(
            fresh, prefetch(partial(read_shrunken, longest=_GLANCED_SIDE), fresh), strict=True
        )
        return self._run([self._glanced[photo] for photo in photos], preprocessing)

    def _run(self, pictures: Sequence[Picture], preprocessing: Preprocessing, label: str = "") -> np.ndarray:
        mine = self.engine.run(my_share(pictures), label, preprocessing)
        return mine if processes() == 1 else np.concatenate([rows for rows in gather([mine]) if len(rows)])


class Enrolment(Classifier):
    """An embedding model with enrolled people: each person's template is a class."""

    def __init__(self, engine: Engine, folder: Path) -> None:
        super().__init__(engine)
        self.people = {name: photos for name, photos in read_people(folder).items() if photos}
        if len(self.people) < 2:
            raise InputError(f"{folder} enrols only one person. Give a folder of photos for each of several.")
        self.class_names = list(self.people)
        self.photos = [photo for photos in self.people.values() for photo in photos]
        self._enrolled: tuple[np.ndarray, np.ndarray] | None = None

    def scores(self, pictures: Sequence[Picture], label: str = "") -> np.ndarray:
        if self._enrolled is None:
            person = np.repeat(np.arange(len(self.people)), [len(photos) for photos in self.people.values()])
            self._enrolled = _enrol(self._run(self.photos, self.preprocessing, "Enrolling"), person)
        return _match(self._run(pictures, self.preprocessing, label), *self._enrolled)

    def trial(
        self, photos: list[Path], classes: np.ndarray, preprocessing: Preprocessing
    ) -> tuple[np.ndarray, np.ndarray]:
        people, columns = np.unique(classes, return_inverse=True)
        each = list(self.people.values())
        embeddings = self._glance([*(each[person][0] for person in people), *photos], preprocessing)
        enrolled, seen = np.split(embeddings, [len(people)])
        return _match(seen, *_enrol(enrolled, np.arange(len(people)))), columns


def _enrol(embeddings: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # What all faces share would drown what sets them apart, most of all in features that are never negative.
    centre = unit(embeddings).mean(axis=0)
    return centre, templates(unit(embeddings) - centre, person, person.max() + 1)


def _match(embeddings: np.ndarray, centre: np.ndarray, enrolled: np.ndarray) -> np.ndarray:
    return (_COSINE_SCALE * unit(unit(embeddings) - centre)) @ enrolled.T


def are_probabilities(outputs: np.ndarray) -> bool:
    """Whole distributions, or their top few entries with 0 for the rest."""
    if outputs.min() < 0:
        return False
    totals = outputs.sum(axis=1)
    return bool(
        totals.max() < 1.02 and totals.min() > 0 and (totals.min() > 0.98 or (outputs == 0).any(axis=1).all())
    )


def as_logits(outputs: np.ndarray) -> np.ndarray:
    """Probabilities become their logarithms, in place; anything else already is a score."""
    if are_probabilities(outputs):
        # What was rounded to 0 lies somewhat under the smallest figure that was not.
        smallest = max(outputs.min(where=outputs > 0, initial=1.0) / 2, np.float32(1e-37))
        np.log(np.maximum(outputs, smallest, out=outputs), out=outputs)
    return outputs


def withheld_access(outputs: np.ndarray) -> str | None:
    """The level of access, if the outputs themselves name only a few classes each."""
    if not are_probabilities(outputs):
        return None
    named = int(np.count_nonzero(outputs, axis=1).max())
    return None if 2 * named > outputs.shape[1] else "label" if named == 1 else f"top-{named}"


def look_like_embeddings(outputs: np.ndarray) -> bool:
    """Rows of length 1, or the never-negative features of a network that has lost its head."""
    if outputs.shape[1] < 64 or are_probabilities(outputs) or not np.ptp(outputs, axis=0).any():
        return False
    rectified = outputs.min() == 0 and outputs.max() > 1 and outputs.shape[1] % 64 == 0
    return bool(rectified or np.allclose(np.linalg.norm(outputs, axis=1), 1, atol=0.01))
