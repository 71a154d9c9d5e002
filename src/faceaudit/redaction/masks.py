"""From a face's box to the pixels that a redaction covers."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from faceaudit.errors import InputError
from faceaudit.regions.geometry import Box, Window, grown, window
from faceaudit.regions.kinds import REGION_KINDS

# What the head adds to the face's box on the left, top, right and bottom, as shares of that box.
_REGIONS = {"face": (0.0, 0.0, 0.0, 0.0), "head": (0.35, 0.5, 0.35, 0.15)}
_SHAPES = ("rectangle", "ellipse")


@dataclass(frozen=True)
class Mask:
    """How much is redacted around each face. `margin` is added to every side, as a share of the box."""

    region: str = "face"
    shape: str = "rectangle"
    margin: float = 0.0

    def __post_init__(self) -> None:
        for option, given, known in (("region", self.region, _REGIONS), ("shape", self.shape, _SHAPES)):
            if given not in known:
                raise InputError(f"--{option} is `{'` or `'.join(known)}`, not `{given}`.")
        if not 0 <= self.margin <= 3:
            raise InputError(f"--margin is a share of the face from 0 to 3, such as 0.25, not {self.margin}.")

    def of(self, kind: str) -> Mask:
        """The one that regions of this kind get."""
        margin = REGION_KINDS[kind].margin
        return self if margin is None else Mask(margin=margin)

    def box(self, face: Box) -> Box:
        return grown(face, *(self.margin + side for side in _REGIONS[self.region]))

    def upright_box(self, face: Box, turns: int) -> Box:
        """A box whose region takes in a head that is not upright, since a table of boxes cannot say that it is not."""
        return grown(face, 0.1, 0, 0.1, 0.3) if turns and self.region == "head" else face

    def holes(self, faces: Iterable[Box], shape: tuple[int, ...]) -> np.ndarray:
        """Which of a picture's pixels these faces' masks cover."""
        covered = np.zeros(shape[:2], bool)
        for place, inside in (self.pixels(face, shape) for face in faces):
            covered[place] |= inside
        return covered

    def pixels(self, face: Box, shape: tuple[int, ...], erosion: float = 0.0) -> tuple[Window, np.ndarray]:
        """The window that is redacted, and which of its pixels. `erosion` is a share of each side.

        The mask is not eroded where it meets the picture's edge, since nothing lies beyond.
        """
        x1, y1, x2, y2 = self.box(face)
        if erosion:
            dx, dy = (min(max(erosion * side, 2), 0.3 * side) for side in (x2 - x1, y2 - y1))
            rounded = self.shape == "ellipse"
            x1 = x1 + dx * (rounded or x1 > 0)
            y1 = y1 + dy * (rounded or y1 > 0)
            x2 = x2 - dx * (rounded or x2 < shape[1])
            y2 = y2 - dy * (rounded or y2 < shape[0])
        rows, columns = window((x1, y1, x2, y2), shape)
        if self.shape == "rectangle":
            return (rows, columns), np.ones((rows.stop - rows.start, columns.stop - columns.start), bool)
        y, x = np.ogrid[rows, columns]
        across = (2 * x + 1 - x1 - x2) / (x2 - x1)
        down = (2 * y + 1 - y1 - y2) / (y2 - y1)
        return (rows, columns), across**2 <= 1 - down**2
