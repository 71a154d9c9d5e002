"""Which of the faces that a released picture shows are bare, given its original."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from faceaudit.inspection.inspected import NARROWEST_ATTACKED, is_among
from faceaudit.inspection.originals import ONE_PHOTO, masks_of, same_throughout, share_in_place
from faceaudit.inspection.untouched import is_intact, is_smoothed, looks_clear, looks_soft, shows_through
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.exhaustive import LEAST_ASKEW
from faceaudit.regions.faces.turns import detect_any_way_up
from faceaudit.regions.geometry import square
from faceaudit.regions.region import Face

# `unproven` may be a replacement, but nothing shows that the original is of this picture.
type Standing = Literal["bare", "stray", "covered", "replaced", "unproven"]

_CONTEXT, _LEAST_CONTEXT = 2.5, 80  # what is compared, past a mask's margins, in faces and in pixels
_ANOTHER_PHOTO = 0.2  # of the detail in place there


@dataclass(frozen=True)
class Pair:
    """A released picture, and its original in the same frame."""

    released: np.ndarray
    original: np.ndarray
    faces: Sequence[Face]  # the original's, found or listed, and any that were to be kept
    replaces: bool | None  # whether the review folder's method does so, if it speaks of this original
    margins: Sequence[float]  # shares of a face by which its mask may reach past it
    detector: FaceDetector  # which takes doubtful faces too

    def standing(self, face: Face) -> Standing:
        """Of a face that was found in the release. One that is plain to see is bare, unless shown to be replaced."""
        original, released = self.original, self.released
        if shows_through(original, released, face):
            return "stray" if self._is_stray(face) else "bare"
        if not looks_clear(released, face.box) and (
            is_smoothed(original, released, face.box) or not looks_soft(released, face.box)
        ):
            return "covered"
        if self.replaces is False or is_among(face, (one for one in self.faces if one.kept)):
            return "bare"  # no new face was put there
        if not is_among(face, self._masked):
            return "bare"
        return self._by_surroundings(face)

    @cached_property
    def _masked(self) -> list[Face]:
        """Whatever may have been replaced. With no review folder to say, that is every doubtful face too."""
        return [*self.faces, *([] if self.replaces else detect_any_way_up(self.detector, self.original))]

    def _by_surroundings(self, face: Face) -> Standing:
        """A replacement leaves the photo around it as it was."""
        shares = [share for margin in self.margins if (share := self._in_place(face, margin)) is not None]
        if shares and max(shares) < _ANOTHER_PHOTO:
            return "bare"
        shown = max(shares) >= ONE_PHOTO if shares else self.replaces
        boxes = [one.box for one in (face, *self._masked)]
        return "replaced" if shown or same_throughout(self.original, self.released, boxes) else "unproven"

    def _in_place(self, face: Face, margin: float) -> float | None:
        around = square(face.box, max(_CONTEXT + 2 * margin, _LEAST_CONTEXT / (face.box[2] - face.box[0])))
        masks = masks_of((one.box for one in (face, *self._masked)), margin)
        return share_in_place(self.original, self.released, around, masks)

    def _is_stray(self, face: Face) -> bool:
        """With its faces hidden, a picture does not show the search which way is up, and hands pass for faces.

        So it goes by the original's way up, on pixels that the two share. Nor does a speck count there.
        """
        askew = face.turns != (self.faces[0].turns if self.faces else face.turns)
        speck = face.box[2] - face.box[0] < NARROWEST_ATTACKED
        return (speck or (askew and (face.score or 0) < LEAST_ASKEW)) and is_intact(
            self.original, self.released, face.box
        )
