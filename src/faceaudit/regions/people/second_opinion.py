"""Asking the model of people about a picture's doubtful faces. The face detector also fires on food, pets and shoes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from faceaudit.regions.faces.dark import is_dark
from faceaudit.regions.faces.turns import UNMISTAKABLE
from faceaudit.regions.geometry import Box, centre, extent, grown, holds, overlap, square, window
from faceaudit.regions.people.detect import ANIMAL, PeopleModel
from faceaudit.regions.region import PERSON, Face, Region

SIDE = 256
# Beside a sure face: the side that is looked at, and the share of the picture from which a box is asked about.
_BESIDE_SURE_ONES, _WORTH_ASKING = 160, 1 / 3
_LEAST_SEEN = 5  # pixels; under a smaller face, a person is sought in a window of the picture
_MOST_WINDOWS = 6
_LIKE_A_SURE_ONE = 2  # times its size
_LARGEST_FACE = 1.5  # times its person's size
_WORTH_A_TURN, _FAIR, _FAIR_ASKEW, _GOOD = 0.3, 0.5, 0.65, 0.75  # scores of a face
_LIKELY, _SURE = 0.5, 0.9  # scores of a person or a thing
_LEAST_PERSON = 48  # pixels, under which one has no face to speak of
_HEAD = 0.3  # of an upright person's height


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """On one picture, and only as far as it is needed. With no model at hand, every doubt stands."""

    pixels: np.ndarray
    model: PeopleModel
    side: int = SIDE
    _seen: dict[tuple[Box, int, int], list[Region]] = field(default_factory=dict)  # by window, turn and side

    def likely(self, faces: Sequence[Face]) -> list[Face]:
        """Those that may be somebody's. Among people, only a box that would spoil the picture is in doubt."""
        asked, opinion = unvouched(faces, faces), self
        if len(asked) < len(faces):
            asked, opinion = list(filter(self._is_large, asked)), replace(self, side=_BESIDE_SURE_ONES)
        if not (asked and self.model.at_hand):
            return list(faces)
        spared = [face for face in asked if not opinion._may_be_a_face(face)]
        if any(_is_sure_person(one) for seen in self._seen.values() for one in seen):
            spared = list(filter(self._is_large, spared))
        return [face for face in faces if face not in spared]

    def shows_a_faceless_person(self, faces: Sequence[Face]) -> bool:
        return not self.model.at_hand or bool(self.bare_heads(faces))

    def bare_heads(self, faces: Sequence[Face]) -> list[Box]:
        """Where somebody's head may be, with none of these boxes on it."""
        heads = (_head_of(person) for person in self._sure_people() if self._has_room_for_a_face(person))
        return [
            head
            for head in heads
            if not any(holds(grown(head, *[0.1] * 4), centre(one.box)) for one in faces)
        ]

    def is_on_somebody_standing(self, face: Face) -> bool:
        """Below their head, that is."""
        return any(
            y2 - y1 > 2 * (x2 - x1) and holds((x1, y1 + _HEAD * (y2 - y1), x2, y2), centre(face.box))
            for x1, y1, x2, y2 in self._sure_people()
        )

    def _sure_people(self) -> list[Box]:
        seen = self._look(self._whole, 0) if self.model.at_hand else ()
        return [one.box for one in seen if _is_sure_person(one)]

    def _has_room_for_a_face(self, person: Box) -> bool:
        """One whom the top edge cuts off shows legs or a hand, unless they fill the picture as a portrait does."""
        height, width = self.pixels.shape[:2]
        portrait = person[2] - person[0] > width / 2 and person[3] - person[1] > 0.9 * height
        return person[1] > 0.015 * height or portrait

    def _may_be_a_face(self, face: Face) -> bool:
        hidden = not face.doubtful and is_dark(self.pixels, face.box)  # from the model of people too
        if hidden or (place := self._place_for(face)) is None:
            return True
        upright = self._look(place, 0)
        if any(_is_on(face, one) for one in upright if one.kind == PERSON):
            return True
        # A fair score is overruled only by knowing what else is there. The best of four turns is often higher by luck.
        fair = (face.score or 0) >= (_FAIR_ASKEW if face.turns else _FAIR)
        if fair and not any(_explains(one, face) for one in upright if one.kind != PERSON):
            return True
        promising = not face.doubtful or ((face.score or 0) >= _WORTH_A_TURN and not self._is_large(face))
        turned = self._look(place, face.turns) if face.turns and promising else ()
        needed = _SURE if face.doubtful else _LIKELY
        return any(_is_on(face, one) for one in turned if one.kind == PERSON and (one.score or 0) >= needed)

    def _is_large(self, face: Face) -> bool:
        return extent(face.box) > _WORTH_ASKING * self._shorter

    def _place_for(self, face: Face) -> Box | None:
        """The part of the picture to look at. None if too many were looked at already."""
        reach = extent(face.box) * self.side / _LEAST_SEEN
        if reach >= self._shorter:
            return self._whole
        windows = {place for place, *_ in self._seen if place != self._whole}
        fitting = (
            one
            for one in windows
            if extent(one) <= reach and holds(grown(one, *[-0.1] * 4), centre(face.box))
        )
        fresh = square(face.box, self.side / _LEAST_SEEN / 1.5) if len(windows) < _MOST_WINDOWS else None
        return min(fitting, default=fresh)

    def _look(self, place: Box, turns: int) -> list[Region]:
        side = self.side
        if (place, turns, side) not in self._seen:
            rows, columns = window(place, self.pixels.shape)
            seen = self.model.see(self.pixels[rows, columns], side, turns)
            self._seen[place, turns, side] = [one.moved(1, 1, columns.start, rows.start) for one in seen]
        return self._seen[place, turns, side]

    @property
    def _whole(self) -> Box:
        return 0, 0, self.pixels.shape[1], self.pixels.shape[0]

    @property
    def _shorter(self) -> int:
        return min(self.pixels.shape[:2])


def unvouched(faces: Sequence[Face], others: Sequence[Face]) -> list[Face]:
    """A sure face among the `others` vouches for itself, and for doubtful ones of about its size or smaller."""
    largest = max((extent(one.box) for one in others if (one.score or 1) >= UNMISTAKABLE), default=0)
    return [
        one
        for one in faces
        if (one.score or 1) < UNMISTAKABLE and extent(one.box) > _LIKE_A_SURE_ONE * largest
    ]


def _is_sure_person(one: Region) -> bool:
    return one.kind == PERSON and (one.score or 0) >= _SURE and extent(one.box) >= _LEAST_PERSON


def _explains(thing: Region, face: Face) -> bool:
    """For a good face, it is not enough to lie somewhere on a table or a poster."""
    within = holds(thing.box, centre(face.box))
    if (face.score or 0) < _GOOD:
        return within and (thing.score or 0) >= _LIKELY
    return (thing.score or 0) >= _SURE and (
        overlap(thing.box, face.box) > 0.3 or (within and thing.kind == ANIMAL)
    )


def _is_on(face: Face, person: Region) -> bool:
    slack = extent(face.box) / 4
    x1, y1, x2, y2 = person.box
    around = (x1 - slack, y1 - slack, x2 + slack, y2 + slack)
    return holds(around, centre(face.box)) and extent(face.box) < _LARGEST_FACE * extent(person.box)


def _head_of(person: Box) -> Box:
    """Where it may be: at the top of somebody who stands, and anywhere in somebody who sits or lies."""
    x1, y1, x2, y2 = person
    return x1, y1, x2, min(y2, y1 + max(_HEAD * (y2 - y1), x2 - x1))
