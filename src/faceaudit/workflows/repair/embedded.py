"""The model to repair, with every photo that the repair needs embedded once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import cast

import numpy as np
from pydantic import JsonValue

from faceaudit.data.files import fingerprint
from faceaudit.data.people import read_people
from faceaudit.data.pictures import Change
from faceaudit.defences.head import contrasted
from faceaudit.engine.inference import Engine
from faceaudit.errors import InputError
from faceaudit.execution.threads import prefetch
from faceaudit.models.transport import Transport, applied
from faceaudit.recognition.gallery import Gallery
from faceaudit.results.findings import Control
from faceaudit.targets.controls import recognition
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.outputs import are_probabilities, as_logits, restriction
from faceaudit.targets.target import Target
from faceaudit.targets.verify import class_indices


@dataclass(frozen=True, eq=False)
class MappedTarget(Target):
    """A repair of the `source`, audited without running the network again."""

    source: Target
    rows: Callable[[Sequence[Path]], np.ndarray]

    def outputs(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return self.rows(pictures)

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        return [
            recognition(self) if (control.name, control.status) == ("recognition", "held") else control
            for control in self.source.controls(asked)
        ]

    def describe(self) -> dict[str, JsonValue]:
        return self.source.describe()

    def thumbnails(self, pictures: Sequence[Path]) -> Iterable[np.ndarray]:
        return self.source.thumbnails(pictures)

    @property
    def may_fall_back(self) -> bool:
        return self.source.may_fall_back

    def answer_order(self, pictures: Sequence[Path]) -> np.ndarray:
        return self.source.answer_order(pictures)


@dataclass(frozen=True, eq=False)
class EmbeddedPeople:
    """`members` holds an embedding of each photo or template of the model's people, and `person` its class."""

    original: Target
    embedder: Target  # gives what the repair takes: a classifier's features, or else the original's outputs
    members: np.ndarray
    person: np.ndarray
    _known: dict[Path, np.ndarray] = field(default_factory=dict)

    @property
    def classifies(self) -> bool:
        return self.original.enrolment is None

    def rows(self, photos: Sequence[Path], label: str = "Embedding") -> np.ndarray:
        if fresh := [photo for photo in dict.fromkeys(photos) if photo not in self._known]:
            self._known.update(zip(fresh, self.embedder.outputs(fresh, label), strict=True))
        return np.stack([self._known[photo] for photo in photos])

    def with_output(self, weights: Transport, strangers: np.ndarray, contrast: float) -> Transport:
        """The repair with outputs like the model's own: its classes' logits, or embeddings of its width and length.

        `strangers` are the embeddings of those in the fit.
        """
        if not self.classifies:
            length = np.linalg.norm(self.members, axis=1).mean()
            shape = self.members.shape[1], applied(weights, strangers[:1]).shape[1]
            # Turned, so that no output is always 0, which would waste the range of quantised templates.
            axes = np.linalg.qr(np.random.default_rng(0).normal(size=shape))[0]
            return weights | {"output": np.ascontiguousarray(length * axes.T, np.float32)}
        mapped = applied(weights, self.members)
        head = contrasted(
            Gallery.enrol(mapped, self.person).templates, applied(weights, strangers), contrast
        ).T
        spread = (
            as_logits(self.original.verified.copy()).std(axis=1).mean()
            / (mapped[:2000] @ head).std(axis=1).mean()
        )
        return weights | {"output": np.ascontiguousarray(spread * head, np.float32)}

    def target(self, weights: Transport | None) -> Target:
        """The model with these weights after it, or as it is."""
        if weights is None and self.embedder is not self.original:
            return self.original

        def through(rows: np.ndarray) -> np.ndarray:
            return applied(weights, rows) if weights else rows

        copied = {member.name: getattr(self.original, member.name) for member in fields(Target)}
        copied["enrolment"] = None if self.classifies else Enrolment(through(self.members), self.person)
        return MappedTarget(**copied, source=self.original, rows=lambda photos: through(self.rows(photos)))


def embed_enrolled(target: Target) -> EmbeddedPeople:
    assert target.enrolment and target.verification
    # The target's controls embed the --verify photos in any case.
    known = dict(zip(target.verification.photos, target.verified_outputs, strict=True))
    return EmbeddedPeople(target, target, target.enrolment.embeddings, target.enrolment.person, known)


def embed_training_photos(target: Target, features: Engine | None, data: Path) -> EmbeddedPeople:
    """`data` holds the classifier's training photos. Where its `features` are hidden, its logits stand in for them."""
    assert target.verification
    embedder = target
    if features:
        local = cast(LocalTarget, target)
        features.reader = local.engine.reader
        embedder = replace(local, engine=features)
    elif are_probabilities(target.verified) or any(restriction(target.verified)):
        raise InputError(
            f"{target.inputs[0].name} gives probabilities or only some classes, from which no head can be fitted. "
            "Give the logits of every class, or the model's weights."
        )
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
    if len(owners) < 2 * target.classes:
        raise InputError(f"{data} has too few photos to fit a head. Give several of each class.")
    rows = embedder.outputs(list(owners), "Embedding the training photos")
    return EmbeddedPeople(target, embedder, rows, np.array(list(owners.values())))
