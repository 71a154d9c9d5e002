"""Everyone that a repair is fitted to and tried on, as embeddings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import log_softmax

from faceaudit.attack_sets.class_labels import Labels
from faceaudit.defences.accuracy import recognition
from faceaudit.defences.fitting import Fit, projection
from faceaudit.defences.strangers import Split, Strangers, split_strangers
from faceaudit.errors import InputError
from faceaudit.models.transport import Transport, applied
from faceaudit.results.findings import Recognition
from faceaudit.targets.outputs import as_logits
from faceaudit.workflows.repair.embedded import EmbeddedPeople

WIDEST = 256  # directions that a repair works in
_STRANGERS_PER_DIRECTION = 3
_CLEAR_GAIN = 0.02


@dataclass(frozen=True, eq=False)
class Samples:
    embedded: EmbeddedPeople
    strangers: Strangers
    truths: list[np.ndarray]  # per attribute, each class's value
    seed: int

    @property
    def width(self) -> int:
        return min(self.embedded.members.shape[1], WIDEST)

    @cached_property
    def rows(self) -> np.ndarray:
        return self.embedded.rows(self.strangers.photos, "Embedding the strangers")

    @cached_property
    def projected(self) -> Transport:
        if self.embedded.classifies:
            return projection(self.embedded.members, self.width, self.embedded.person)
        return projection(self.rows, self.width)

    @cached_property
    def split(self) -> Split:
        """Two photos are taken for one person if they are closer than any two of the model's different people."""
        members, person = applied(self.projected, self.embedded.members), self.embedded.person
        some = np.random.default_rng(self.seed).permutation(len(members))[:1000]
        same = min(0.98, (members[some] @ members[some].T)[person[some, None] != person[some]].max())
        rows = applied(self.projected, self.rows)
        return split_strangers(self.strangers, rows, members, float(same), self.seed)

    @cached_property
    def levelled(self) -> bool:
        """Whether that clearly keeps more accepts. It does where a few directions dominate, as in dlib's."""
        if self.embedded.classifies:
            return False
        fit = self.fit(self.split.repair)
        plain, levelled = (
            self.recognition(fit.transport(max(2, self.width // 2), x))[0] for x in (False, True)
        )
        return (levelled.accepts[0] or 0) > (plain.accepts[0] or 0) + _CLEAR_GAIN

    def fit(self, photos: np.ndarray) -> Fit:
        """To these of the strangers' photos, and to a classifier's own people, who are all it will ever have."""
        embedded, rows = self.embedded, self.rows[photos]
        values = [own[photos] for own in self.strangers.values]
        if embedded.classifies:
            rows = np.concatenate([rows, embedded.members])
            pairs = zip(values, self.truths, strict=True)
            values = [np.concatenate([own, truth[embedded.person]]) for own, truth in pairs]
        return Fit(self.projected, rows, values, exact=embedded.classifies)

    def repairs(self, photos: np.ndarray, settings: list[tuple[int, float]]) -> list[Transport]:
        """One for each setting's dimensions and contrast, fitted to these photos."""
        fit, rows = self.fit(photos), self.rows[photos]
        maps = {dimensions: fit.transport(dimensions, self.levelled) for dimensions in dict(settings)}
        return [
            self.embedded.with_output(maps[dimensions], rows, contrast) for dimensions, contrast in settings
        ]

    def recognition(self, weights: Transport | None) -> list[Recognition]:
        """Of the --verify photos, which no fit sees."""
        target = self.embedded.target(weights)
        assert target.verification
        groups = {
            f"{attribute.name}: {value}": truth == index
            for attribute, truth in zip(self.strangers.attributes, self.truths, strict=True)
            for index, value in enumerate(attribute.values)
        }
        scores = (
            target.verified_cosines
            if target.enrolment
            else log_softmax(as_logits(target.verified.copy()), axis=1)
        )
        return recognition(scores, target.verification.classes, groups)


def check_enough(strangers: Strangers, table: Labels, width: int) -> None:
    for attribute, values in zip(strangers.attributes, strangers.values, strict=True):
        if (photos := np.sum(values >= 0)) < _STRANGERS_PER_DIRECTION * width:
            raise InputError(
                f"{photos} strangers with a label for {attribute.name} are too few to repair {width} dimensions. Give "
                f"at least {_STRANGERS_PER_DIRECTION * width}; with {10 * width} of each value, it does far better."
            )
        if len(set(table.values[attribute.name].tolist()) - {-1}) < 2:
            raise InputError(
                f"{table.table.path} gives the model's people fewer than two values of {attribute.name}, so no repair "
                "could be audited. Label them; `faceaudit label` drafts the table."
            )
