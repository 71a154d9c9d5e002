"""What the model audit needs of the thing that it audits."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.pictures import Change, read_fitted
from faceaudit.execution.threads import prefetch
from faceaudit.recognition.pixel_classifier import THUMBNAIL, pixel_features
from faceaudit.results.findings import Control
from faceaudit.results.result import Input
from faceaudit.targets.verify import Verification


@dataclass(frozen=True, eq=False)
class Target(ABC):
    classes: int
    class_names: list[str] | None
    inputs: list[Input]  # the first is the target itself
    verification: Verification | None
    notes: list[str]

    @abstractmethod
    def scores(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        """Shape (pictures, classes)."""

    @abstractmethod
    def describe(self) -> dict[str, JsonValue]:
        """For the result's settings."""

    @abstractmethod
    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        """Evidence that this is the right target, fed in the right way. `asked` holds each attribute's pictures."""

    def thumbnails(self, pictures: Sequence[Path]) -> Iterable[np.ndarray]:
        """The pictures as the target sees them, at the pixel classifier's size."""
        return prefetch(partial(read_fitted, size=THUMBNAIL), pictures, 64)

    def pixel_features(self, pictures: Sequence[Path]) -> np.ndarray:
        return np.stack(list(map(pixel_features, self.thumbnails(pictures))))

    @cached_property
    def verified(self) -> np.ndarray:
        """The scores of the verification's photos."""
        return self.scores(self.verification.photos if self.verification else [], "Verifying")
