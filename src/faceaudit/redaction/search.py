"""What the detectors find in one file, less what is no face, and whether a face seems to be missing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from faceaudit.redaction.masks import Mask
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.geometry import area, grown
from faceaudit.regions.kinds import Detector
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.people.second_opinion import SecondOpinion
from faceaudit.regions.region import FACE, PERSON, Face, Region, faces_among

NO_FACE_FOUND = "no face found"
NEAR, _MOST_NEAR = 0.7, 5  # of the threshold
_DISTANT = 0.03  # of the picture; a smaller head with no face found is covered whole, and holds nothing back
_LEAST_BEST_SCORE = 0.3  # most pictures of nobody raise false alarms up to about here


@dataclass(frozen=True)
class Located:
    """A picture with a `problem` is held back. Its `regions` are then only suggestions."""

    regions: Sequence[Region] = ()
    near: Sequence[Region] = ()  # faces that scored a little under the threshold, or that are on nobody
    problem: str = ""


@dataclass(frozen=True)
class PictureSearch:
    detectors: Mapping[str, Detector]  # by kind; that of faces also reports near misses
    threshold: float
    mask: Mask
    people: PeopleModel

    def find(self, pixels: np.ndarray, released: bool = False) -> Located:
        """`released` says that a table has a word on the picture, so that it needs no face."""
        found = (
            self._faces(pixels, released or PERSON in self.detectors) if FACE in self.detectors else Located()
        )
        if found.problem:
            return found
        turns = {0, *(face.turns for face in faces_among(found.regions) if not face.doubtful)}
        others = [
            one for kind, own in self.detectors.items() if kind != FACE for one in own.find(pixels, turns)
        ]
        return replace(found, regions=[*found.regions, *self._rounded(others, pixels)])

    def _faces(self, pixels: np.ndarray, released: bool) -> Located:
        seen = faces_among(self.detectors[FACE].find(pixels))
        opinion = SecondOpinion(pixels, self.people)
        likely = opinion.likely([face for face in seen if (face.score or 0) >= self.threshold])
        plain = released or any((face.score or 0) >= _LEAST_BEST_SCORE for face in likely)
        if all((face.score or 0) < UNMISTAKABLE for face in likely):  # so the model of people is asked anyway
            distant = [
                head for head in opinion.bare_heads(likely) if area(head) < _DISTANT * pixels[..., 0].size
            ]
            inset = -self.mask.margin / (
                2 + 4 * self.mask.margin
            )  # such a place is already wider than a face
            likely += [Face(grown(head, *[inset] * 4), score=self.threshold) for head in distant]
        if not plain and opinion.shows_a_faceless_person(likely):
            return Located((), self._rounded(seen, pixels)[:_MOST_NEAR], NO_FACE_FOUND)
        near = [face for face in seen if face not in likely]
        return Located(self._rounded(likely, pixels), self._rounded(near, pixels)[:_MOST_NEAR])

    def _rounded(self, regions: Sequence[Region], pixels: np.ndarray) -> list[Region]:
        """As the table of boxes will be, so that it gives the same pictures when it is fed back."""
        rounded = []
        for one in regions:
            box = self.mask.upright_box(one.box, one.turns) if isinstance(one, Face) else one.box
            x1, y1, x2, y2 = np.round(box).clip(0, pixels.shape[1::-1] * 2).tolist()
            if min(x2 - x1, y2 - y1) > 1:
                rounded.append(replace(one, box=(x1, y1, x2, y2), score=round(one.score or 0, 2)))
        return rounded
