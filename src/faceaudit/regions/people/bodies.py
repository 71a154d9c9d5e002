"""People's bodies without their faces: in a picture, and followed through a video."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import Box, centre, grown, holds, overlap, window
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.region import PERSON

SIDE = 112  # of a body's crop, which is stretched to a square
_SEARCHED_SIDE, _LEAST_SCORE, _LEAST_HEIGHT = 320, 0.8, 40
_RIM, _HAIR = 0.08, 0.15  # shares of a body's box that are left out, and of a face's that are removed with it
_RIPPLE = 8  # levels that compression leaves in a black fill, by which it could be matched by luck
_SAME_BODY, _MOST_MISSED = 0.35, 1  # intersection over union, and searches in a row that may miss it
_LONGEST_GAP = 2.5  # seconds
_LEAST_SIGHTINGS, _KEPT = 4, 3


def bodies_in(pixels: np.ndarray, model: PeopleModel) -> list[Box]:
    seen = (one for one in model.see(pixels, _SEARCHED_SIDE) if one.kind == PERSON)
    return [
        one.box
        for one in seen
        if (one.score or 0) >= _LEAST_SCORE and one.box[3] - one.box[1] >= _LEAST_HEIGHT
    ]


def body_of(face: Box, bodies: Iterable[Box]) -> Box | None:
    """The one whose top it is nearest to."""
    x, y = centre(face)
    around = (body for body in bodies if holds(body, (x, y)) and y < centre(body)[1])
    return min(around, key=lambda body: abs(x - centre(body)[0]) + abs(face[1] - body[1]), default=None)


def faceless(pixels: np.ndarray, body: Box, faces: Iterable[Box]) -> np.ndarray:
    """The body's crop, with every face in it blacked out."""
    rows, columns = window(grown(body, *[-_RIM] * 4), pixels.shape)
    crop = pixels[rows, columns].copy()
    for face in faces:
        x1, y1, x2, y2 = np.round(
            np.subtract(grown(face, *[_HAIR] * 4), (columns.start, rows.start) * 2)
        ).clip(0)
        crop[int(y1) : int(y2), int(x1) : int(x2)] = 0
    return resized(crop, (SIDE, SIDE)) * (np.quantile(crop, 0.99) > _RIPPLE)


class Sighting(NamedTuple):
    seconds: float
    box: Box
    clear: np.ndarray
    released: np.ndarray
    face: str | None  # the name of the face on it
    kept: bool  # that face was declared to stay visible


@dataclass(frozen=True, eq=False)
class BodyTrack:
    """A few sightings from its first third, and a few from its last."""

    early: Sequence[Sighting]
    late: Sequence[Sighting]
    person: str | None


@dataclass
class BodyTracker:
    """It is shown the bodies of one search after another, and links them by their place alone."""

    _open: list[tuple[int, list[Sighting]]] = field(
        default_factory=list
    )  # each with the searches that missed it
    _closed: list[BodyTrack] = field(default_factory=list)

    def see(self, sightings: Sequence[Sighting], after_cut: bool) -> None:
        long_ago = bool(sightings) and all(
            sightings[0].seconds - own[-1].seconds > _LONGEST_GAP for _, own in self._open
        )
        self._close(-1 if after_cut or long_ago else _MOST_MISSED)
        shared = np.reshape(
            [overlap(own[-1].box, one.box) for _, own in self._open for one in sightings],
            (len(self._open), len(sightings)),
        )
        pairs = zip(*linear_sum_assignment(shared, maximize=True), strict=True)
        following = {row: sightings[column] for row, column in pairs if shared[row, column] >= _SAME_BODY}
        self._open = [
            (0, [*own, following[row]]) if row in following else (missed + 1, own)
            for row, (missed, own) in enumerate(self._open)
        ] + [(0, [one]) for one in sightings if not any(one is taken for taken in following.values())]

    def tracks(self) -> list[BodyTrack]:
        self._close(-1)
        return self._closed

    def _close(self, most_missed: int) -> None:
        for own in (own for missed, own in self._open if missed > most_missed):
            if len(own) >= _LEAST_SIGHTINGS and 2 * sum(one.kept for one in own) < len(own):
                third = len(own) // 3
                early, late = (part[:: -(-third // _KEPT)] for part in (own[:third], own[-third:]))
                names = Counter(one.face for one in own if one.face).most_common(1)
                self._closed.append(BodyTrack(early, late, names[0][0] if names else None))
        self._open = [(missed, own) for missed, own in self._open if missed <= most_missed]
