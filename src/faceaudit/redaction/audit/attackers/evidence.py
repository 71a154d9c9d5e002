"""What an attacker is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from faceaudit.redaction.audit.crops import Crop, Pictures

Derived = TypeVar("Derived")


class _Cached:
    """Attackers share most of their work, so whatever one derives is kept for the next."""

    @cached_property
    def _derived(self) -> dict[tuple[object, ...], Any]:
        return {}

    def derived(self, make: Callable[..., Derived], *given: object) -> Derived:
        """`make(self, *given)`, at most once."""
        if (key := (make, *map(id, given))) not in self._derived:
            self._derived[key] = make(self, *given), given  # kept alive, so that no id is used again
        return self._derived[key][0]


@dataclass(frozen=True, eq=False)
class Crops(_Cached):
    """One crop of every named face: `pixels` is uint8 of shape (N, SIDE, SIDE, 3)."""

    pixels: np.ndarray
    pictures: Pictures
    crop: Crop

    @cached_property
    def blank(self) -> bool:
        """All are the same, as black boxes are."""
        return bool((self.pixels == self.pixels[0]).all())


@dataclass(frozen=True, eq=False)
class Evidence(_Cached):
    """Nothing here says whom a probe shows."""

    probes: Crops
    gallery: Crops  # what the probes are matched with, clear or redacted
    redacted: Crops  # the gallery after the redaction, to learn from
    person: np.ndarray  # of each gallery crop

    def ties(self) -> np.ndarray:
        return np.zeros((len(self.probes.pixels), self.person.max() + 1), np.float32)
