"""People who are known by stored vectors: a file of templates, or the rows of a class head."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from faceaudit.data.people import find_classes, read_people
from faceaudit.errors import InputError
from faceaudit.models.class_head import ClassHead
from faceaudit.recognition.halving import Run
from faceaudit.results.result import Input
from faceaudit.targets.assignment import Standings
from faceaudit.targets.controls import REORDER, misassigned
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.target import Target
from faceaudit.targets.template_files import read_template_arrays
from faceaudit.targets.verify import Verification, choose_photos, identify_classes

_ENOUGH_PHOTOS = 10


@dataclass(frozen=True, eq=False)
class StoredTemplates:
    enrolment: Enrolment
    names: list[str] | None
    input: Input
    verification: Verification | None
    ordered: bool
    notes: list[str] = field(default_factory=list)
    photos = ()

    @property
    def classes(self) -> int:
        return int(self.enrolment.person.max()) + 1

    @property
    def width(self) -> int:
        return self.enrolment.embeddings.shape[1]

    def match(self, run: Run, probes: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.enrolment.scores(run(probes)), right

    def enrolled_in(self, target: Target) -> Target:
        """Templates from another model name nobody, and so would seem to hide everything."""
        target = replace(target, enrolment=self.enrolment, ordered=self.ordered)
        if target.verification:
            hits = target.verified.argmax(axis=1) == target.verification.classes
            if len(hits) >= _ENOUGH_PHOTOS and hits.mean() < 1.5 / self.classes + 0.05:
                if misfit := misassigned(target, Standings.of(target.verified, target.verification.classes)):
                    raise InputError(f"The rows of {self.input.name} are out of order: {misfit}. {REORDER}")
                raise InputError(
                    f"With {self.input.name}, the model names {hits.mean():.1%} of the --verify photos, about as "
                    "guessing would. Give what was made with this very model, and check that its rows and the --verify "
                    "folders bear the right names. If faces need aligning, give --detector."
                )
        return target


def read_templates(path: Path, verify: Path | None, seed: int) -> StoredTemplates:
    stored, rows = read_template_arrays(path)
    spelt = [
        name.decode(errors="replace") if isinstance(name, bytes) else str(name) for name in stored.tolist()
    ]
    names, person = np.unique(spelt, return_inverse=True)
    if len(names) < 2:
        raise InputError(f"{path} enrols only one person. Give the templates of several.")
    embeddings = rows.reshape(-1, rows.shape[-1]).astype(np.float32)
    enrolment = Enrolment(embeddings, person.repeat(len(embeddings) // len(person)))
    verification = None
    if verify:
        people = read_people(verify)
        indices = find_classes(list(people), names.tolist())
        if None in indices:
            raise InputError(
                f"{indices.count(None)} of the {len(people)} people in {verify} have no template in {path}. Name each "
                "folder as its template is named."
            )
        verification = choose_photos(verify, people, [i for i in indices if i is not None], seed)
    return StoredTemplates(enrolment, names.tolist(), Input.of("enrolled", path), verification, ordered=False)


def head_templates(head: ClassHead, given: Input, verify: Path | None, seed: int) -> StoredTemplates:
    if not np.isfinite(head.weights).all():
        raise InputError(
            f"The head in {given.name} holds NaN or infinite weights. Give an earlier checkpoint."
        )
    names, verification = identify_classes(given, len(head.weights), None, verify, seed)
    return StoredTemplates(Enrolment.of_head(head), names, given, verification, ordered=True)
