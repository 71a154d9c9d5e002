"""What an attacker is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from faceaudit.regions.pictures import Crop, Pictures

_MOST_HELD_OUT, _SHARE_HELD_OUT = 300, 0.12


class _Cached:
    """Attackers share most of their work, so whatever one derives is kept for the next."""

    @cached_property
    def _derived(self) -> dict[tuple[object, ...], Any]:
        return {}

    def derived[Derived](self, make: Callable[..., Derived], *given: object) -> Derived:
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
    part_of: tuple[Crops, np.ndarray] | None = None  # with the rows that these are there
    is_control: bool = False  # they only show that an attacker works, and so get no extra effort

    @cached_property
    def blank(self) -> bool:
        """All are the same, as black boxes are."""
        return bool((self.pixels == self.pixels[0]).all())

    def part(self, rows: np.ndarray) -> Crops:
        return replace(self, pixels=self.pixels[rows], part_of=(self, rows))

    def per_face(self, make: Callable[..., list[np.ndarray]], *given: object) -> list[np.ndarray]:
        """Arrays with a row for each face. A part takes its rows from the whole's."""
        if self.part_of is None:
            return self.derived(make, *given)
        return [array[self.part_of[1]] for array in self.part_of[0].per_face(make, *given)]


@dataclass(frozen=True, eq=False)
class TrainingSet(_Cached):
    """The whole gallery, to train on: clear, and redacted in each crop that suits a recogniser."""

    clear: Crops
    redacted: Sequence[Crops]
    person: np.ndarray

    @cached_property
    def held_out(self) -> np.ndarray:
        """Rows that nothing is trained on, so that attackers can be weighed by them. Everyone keeps another."""
        rng, counts = np.random.default_rng(0), np.bincount(self.person)
        order = rng.permutation(len(self.person))
        one_each = order[np.unique(self.person[order], return_index=True)[1]][counts > 1]
        return np.sort(rng.permutation(one_each)[: min(_MOST_HELD_OUT, int(_SHARE_HELD_OUT * len(order)))])

    @cached_property
    def kept(self) -> np.ndarray:
        return np.delete(np.arange(len(self.person)), self.held_out)


@dataclass(frozen=True, eq=False)
class AttackInput(_Cached):
    """Nothing here says whom a probe shows."""

    probes: Crops
    gallery: Crops  # what the probes are matched with, clear or redacted
    redacted: Crops  # the gallery after the redaction, to learn from
    faces: Crops  # the clear gallery: aligned with nothing masked, or else in the probes' crop
    person: np.ndarray  # of each gallery crop
    training_set: TrainingSet
    # The attacks that may be fused.
    others: Sequence[tuple[Callable[[AttackInput], np.ndarray], AttackInput]] = ()

    def ties(self) -> np.ndarray:
        return np.zeros((len(self.probes.pixels), self.person.max() + 1), np.float32)

    def validation(self) -> AttackInput:
        """With the held-out gallery photos in place of the probes."""
        kept = self.training_set.kept
        gallery, redacted, faces = (crops.part(kept) for crops in (self.gallery, self.redacted, self.faces))
        probes = self.redacted.part(self.training_set.held_out)
        return AttackInput(probes, gallery, redacted, faces, self.person[kept], self.training_set)
