"""A part of a picture that may name someone."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np

from faceaudit.regions.geometry import Box, moved

FACE, TEXT, PERSON = "face", "text", "person"
# `matched` is the word of --keep-people, which every run renews. The others are a reviewer's, and outrank it.
# `dismissed` says that the region is not what it was taken for, such as a hand for a face.
type Keep = Literal["", "yes", "no", "matched", "dismissed"]
KEPT = ("yes", "matched", "dismissed")
# Found by `redact`, added to its table of boxes by hand, or taken from another tool's table.
type Origin = Literal["detected", "drawn", "imported"]


@dataclass(frozen=True, eq=False)
class Region:
    """In pixels; the box may reach past the picture's edge. A stranger's has no `person`."""

    box: Box
    person: str | None = None
    _: KW_ONLY
    kind: str
    score: float | None = None
    keep: Keep = ""
    origin: Origin = "detected"
    # In a video, this is one keyframe of a track, whose box moves evenly to the next.
    track: int | None = None
    seconds: float | None = None

    @property
    def kept(self) -> bool:
        """Whether it is to stay visible."""
        return self.keep in KEPT

    @property
    def doubtful(self) -> bool:
        """Whether a detector found it, but may well be wrong."""
        return self.score is not None and self.score < 0.5

    def moved(self, across: float, down: float, left: float = 0.0, top: float = 0.0) -> Self:
        """In a picture that is scaled by these factors, and then shifted."""
        return replace(self, box=moved(self.box, across, down, left, top))


@dataclass(frozen=True, eq=False)
class Face(Region):
    detected: Box | None = None  # where a detector saw this face, which a central box may miss
    _: KW_ONLY
    kind: str = FACE
    # (5, 2) as x, y: two eyes, the nose, two corners of the mouth; leftmost first.
    landmarks: np.ndarray | None = field(default=None, repr=False)
    turns: int = 0  # the quarter turns anticlockwise that would set it upright

    def moved(self, across: float, down: float, left: float = 0.0, top: float = 0.0) -> Self:
        return replace(
            super().moved(across, down, left, top),
            detected=self.detected and moved(self.detected, across, down, left, top),
            landmarks=None if self.landmarks is None else self.landmarks * (across, down) + (left, top),
        )


def new_region(kind: str, box: Box, **fields: Any) -> Region:
    return (Face if kind == FACE else Region)(box, kind=kind, **fields)


def faces_among(regions: Iterable[Region]) -> list[Face]:
    return [region for region in regions if isinstance(region, Face)]
