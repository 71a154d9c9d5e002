"""The model to repair, with every photo that the repair needs of its people embedded once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

import numpy as np

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.data.pictures import Change
from faceaudit.engine.inference import Engine
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.models.transport import Transport, applied
from faceaudit.recognition.gallery import Gallery
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target
from faceaudit.targets.verify import class_indices

_LEAST_PEOPLE = 20


@dataclass(frozen=True, eq=False)
class MappedTarget(LocalTarget):
    """A repair, audited without running the network again."""

    rows: Callable[[Sequence[Path]], np.ndarray] = field(kw_only=True)

    def outputs(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return self.rows(pictures)


@dataclass(frozen=True, eq=False)
class EmbeddedPeople:
    """`members` holds an embedding of each photo or template of the model's people, and `person` its class."""

    original: LocalTarget
    embedder: LocalTarget
    members: np.ndarray
    person: np.ndarray
    usable: np.ndarray  # which of those are photos that no test of recognition shows
    # Rows and their classes, on which a setting's recognition is tried.
    practice: tuple[np.ndarray, np.ndarray]
    _known: dict[Path, np.ndarray] = field(default_factory=dict)

    @property
    def classifies(self) -> bool:
        return self.embedder is not self.original

    def rows(self, photos: Sequence[Path]) -> np.ndarray:
        if fresh := [photo for photo in dict.fromkeys(photos) if photo not in self._known]:
            self._known.update(zip(fresh, self.embedder.outputs(fresh, "Embedding"), strict=True))
        return np.stack([self._known[photo] for photo in photos])

    def remember(self, photos: Sequence[Path], rows: np.ndarray) -> None:
        self._known.update(zip(photos, rows, strict=True))

    def with_output(self, weights: Transport) -> Transport:
        """The repair with outputs like the model's own: its classes' logits, or embeddings of its width and length."""
        mapped = applied(weights, self.members)
        if not self.classifies:
            width = self.members.shape[1]
            length = np.linalg.norm(self.members, axis=1).mean()
            # Turned, so that no output is always 0, which would waste the range of quantised templates.
            axes = np.linalg.qr(np.random.default_rng(0).normal(size=(width, mapped.shape[1])))[0]
            return weights | {"output": np.ascontiguousarray(length * axes.T, np.float32)}
        head = Gallery.enrol(mapped, self.person).templates.T
        spread = (
            as_logits(self.original.verified.copy()).std(axis=1).mean()
            / (mapped[:2000] @ head).std(axis=1).mean()
        )
        return weights | {"output": np.ascontiguousarray(spread * head, np.float32)}

    def target(self, weights: Transport | None) -> Target:
        """The model with these weights after it, or as it is."""
        if weights is None and self.classifies:
            return self.original

        def through(rows: np.ndarray) -> np.ndarray:
            return applied(weights, rows) if weights else rows

        copied = {member.name: getattr(self.original, member.name) for member in fields(self.original)}
        copied["enrolment"] = None if self.classifies else Enrolment(through(self.members), self.person)
        return MappedTarget(**copied, rows=lambda photos: through(self.rows(photos)))


def embed_enrolled(target: LocalTarget) -> EmbeddedPeople:
    assert target.enrolment and target.verification
    rows = target.enrolment.embeddings
    photos = target.enrolled_photos
    tested = set(target.verification.photos)
    usable = np.array([photo not in tested for photo in photos]) if photos else np.zeros(len(rows), bool)
    person = target.enrolment.person
    practice = (rows[usable], target.enrolment.person[usable])
    if np.sum(np.bincount(person[usable], minlength=1) > 1) < min(_LEAST_PEOPLE, target.classes / 2):
        # With a template or one photo each, half of the --verify photos go to the choice, and leave the test.
        shown = target.verification.photos
        classes = target.verification.classes
        if len(shown) < 4 or tested & set(photos):
            raise InputError(
                "A repair needs more --verify photos that are not enrolled: at least one of each person."
            )
        practice = (
            np.concatenate([rows, target.outputs(shown[::2], "Embedding")]),
            np.concatenate([person, classes[::2]]),
        )
        target = replace(
            target, verification=replace(target.verification, photos=shown[1::2], classes=classes[1::2])
        )
    embedded = EmbeddedPeople(target, target, rows, person, usable, practice)
    embedded.remember(photos, rows[: len(photos)])
    return embedded


def embed_training_photos(target: LocalTarget, engine: Engine, data: Path) -> EmbeddedPeople:
    """`engine` gives the classifier's features, and `data` holds its training photos."""
    assert target.verification
    people = read_people(data)
    indices = class_indices(data, list(people), target.classes, target.class_names)
    tested = set(prefetch(lambda photo: fingerprint([photo]), target.verification.photos))
    sizes = {photo.stat().st_size for photo in target.verification.photos}
    owners = {
        photo: index
        for index, own in zip(indices, people.values(), strict=True)
        for photo in own
        if photo.stat().st_size not in sizes or fingerprint([photo]) not in tested
    }
    if missing := target.classes - len(set(owners.values())):
        raise InputError(
            f"{missing} classes have no photo in {data} that is not a --verify photo too. The new head needs photos "
            "of every class, and the test of recognition needs others."
        )
    rows = engine.run(list(owners), "Embedding the training photos", target.found.preprocessing)
    embedder = replace(target, engine=engine)
    person = np.array(list(owners.values()))
    if len(person) < 2 * target.classes:
        raise InputError(f"{data} has too few photos to fit a head. Give several of each class.")
    return EmbeddedPeople(target, embedder, rows, person, np.ones(len(rows), bool), (rows, person))
