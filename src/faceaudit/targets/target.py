"""What the model audit needs of the thing that it audits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.pictures import Change
from faceaudit.recognition.pixel_classifier import pixel_features
from faceaudit.results.findings import Control
from faceaudit.results.result import Input
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.outputs import Matches, best_matches, class_scores
from faceaudit.targets.verify import Verification


@dataclass(frozen=True, eq=False)
class Target(ABC):
    classes: int
    class_names: list[str] | None
    inputs: list[Input]  # the first is the target itself
    verification: Verification | None
    notes: list[str]
    _: KW_ONLY
    enrolment: Enrolment | None = None  # with one, the outputs are embeddings
    enrolled_photos: Sequence[Path] = ()  # of the enrolment's rows, if it was made from photos
    ordered: bool = True  # the classes' numbers mean something outside the target, so a table may use them

    @abstractmethod
    def outputs(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        """A row per picture, as the target gives it."""

    @abstractmethod
    def describe(self) -> dict[str, JsonValue]:
        """For the result's settings."""

    @abstractmethod
    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        """Evidence that this is the right target, fed in the right way. `asked` holds each attribute's pictures."""

    @property
    def may_fall_back(self) -> bool:
        """Whether its answers may have come from a service, which can give a fallback in place of the model's."""
        return False

    @property
    def can_be_asked(self) -> bool:
        """Whether it answers about pictures that an audit makes itself."""
        return True

    def answer_order(self, pictures: Sequence[Path]) -> np.ndarray:
        """The pictures' positions, in the order in which they were answered."""
        return np.arange(len(pictures))

    def finish(self) -> None:  # noqa: B027
        """Drop whatever was kept for resuming the audit."""

    def scores(self, pictures: Sequence[Path], label: str = "") -> np.ndarray:
        """Shape (pictures, classes)."""
        return self.scores_of(self.outputs(pictures, label))

    def scores_of(self, outputs: np.ndarray) -> np.ndarray:
        return (
            self.enrolment.scores(outputs) if self.enrolment else class_scores(outputs, self.inputs[0].name)
        )

    def matches_of(self, outputs: np.ndarray) -> Matches:
        return best_matches(self.enrolment.match_scores(outputs) if self.enrolment else outputs)

    @abstractmethod
    def thumbnails(self, pictures: Sequence[Path]) -> Iterable[np.ndarray]:
        """The pictures as the target sees them, at the pixel classifier's size."""

    def pixel_features(self, pictures: Sequence[Path]) -> np.ndarray:
        return np.stack(list(map(pixel_features, self.thumbnails(pictures))))

    @cached_property
    def verified(self) -> np.ndarray:
        """The scores of the verification's photos."""
        target, outputs = self._verifying
        return target.scores_of(outputs)

    @cached_property
    def verified_matches(self) -> Matches:
        target, outputs = self._verifying
        return target.matches_of(outputs)

    @property
    def verified_outputs(self) -> np.ndarray:
        return self._verifying[1]

    @property
    def verified_cosines(self) -> np.ndarray:
        target, outputs = self._verifying
        assert target.enrolment
        return target.enrolment.match_scores(outputs)

    @cached_property
    def _verifying(self) -> tuple[Target, np.ndarray]:
        """A photo that is enrolled too is matched with templates that lack it. The attacks face the whole templates."""
        shown = self.verification.photos if self.verification else []
        row = {photo: index for index, photo in enumerate(self.enrolled_photos)}
        if not (self.enrolment and all(photo in row for photo in shown)):
            return self, self.outputs(shown, "Verifying")
        rows = np.array([row[photo] for photo in shown])
        return replace(self, enrolment=self.enrolment.without(rows)), self.enrolment.embeddings[rows]
