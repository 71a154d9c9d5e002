"""Finding the faces that a frame of a released video leaves bare."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np

from faceaudit.inspection.inspected import AUDIT_SIDE, LEAST_FACE_SCORE, is_among
from faceaudit.inspection.untouched import is_filled, is_intact, looks_clear, shows_through
from faceaudit.regions.crops import cropped
from faceaudit.regions.faces.align import similarity
from faceaudit.regions.faces.dark import is_plain_though_faint, lit
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.exhaustive import LEAST_ASKEW, detect_exhaustively
from faceaudit.regions.faces.locate import face_at
from faceaudit.regions.faces.turns import UNMISTAKABLE, detect_in_turns
from faceaudit.regions.geometry import Box, grown, moved, overlap, square, window
from faceaudit.regions.people.detect import PeopleModel
from faceaudit.regions.people.second_opinion import SecondOpinion
from faceaudit.regions.region import Face, Region, faces_among
from faceaudit.regions.track import TOLERANCE, Timeline, Track

EXHAUSTIVE_EVERY = 2.0  # seconds between searches each way up and at twice the scale
_ON_A_TRACK = 0.45  # the score that is enough where the original has a face
_CONTEXT, _CONTEXT_SIDE = 3.0, 72  # what is compared around a face, in faces and in pixels
_SAME_FACE = 0.8  # `_likeness`; another person's face in the same place stays under about 0.5
_MASKED = 0.3  # of a face, by which a replacement usually reaches past it
_OTHER, _MOST_OTHER = 9, 0.05  # grey levels from which surroundings differ, and the share of them that may


class BareFaceSearch:
    """`tracks` should be covered, and `kept` were declared to stay visible. Any thread may use it.

    Unless they were `kept_in_release`, that was said of the original, and holds only where the release shows it.
    """

    def __init__(
        self,
        tracks: Sequence[Track],
        kept: Sequence[Track],
        kept_in_release: bool,
        detector: FaceDetector | None,
        people: PeopleModel,
    ) -> None:
        self._people = people
        self._judged: deque[tuple[Face, bool]] = deque(maxlen=100)
        self._timeline, self._kept, self._kept_in_release = Timeline(tracks), kept, kept_in_release
        self._detector = FaceDetector(detector.path, _ON_A_TRACK) if detector else None

    def at(
        self, seconds: float, pixels: np.ndarray, original: np.ndarray | None, thorough: bool
    ) -> list[Face]:
        """The released pixels are always searched. An original adds faces, and excuses only what was replaced."""
        tracks = self._timeline.at(seconds)
        found = self._detected(pixels, thorough)
        sure = [face for face in found if (face.score or 0) >= LEAST_FACE_SCORE]

        def is_bare(face: Face) -> bool:
            after, kept = lit(pixels, face.box), is_on(face, seconds, self._kept)
            clear = face in sure and (is_plain_though_faint(pixels, face) or looks_clear(after, face.box))
            if original is None or (kept and self._kept_in_release):
                return clear and not kept
            if shows_through(before := lit(original, face.box), after, face):
                return not kept
            if not clear:
                return False
            in_place = _same_surroundings(before, after, face.box, [track.box(seconds) for track in tracks])
            return not (in_place and (kept or self._shows_another_face(before, after, face)))

        faces = sure if original is None else sure + _tracked(seconds, found, sure, tracks)
        bare = list(filter(is_bare, faces))
        bare = [face for face in bare if not self._is_askew(face, pixels, original)]
        untracked = [face for face in bare if not is_on(face, seconds, tracks)]
        spared = set(untracked) - set(self._on_people(untracked, seconds, pixels))
        return [replace(face, seconds=seconds, landmarks=None) for face in bare if face not in spared]

    def is_all_filled(self, seconds: float, pixels: np.ndarray, original: np.ndarray) -> bool:
        """Of the faces that were seen both before and after this frame. Only their middles are sure to be in place."""
        seen = (
            (track, [key.seconds or 0 for key in track.keys if key.score] or track.times)
            for track in self._timeline.at(seconds)
        )
        boxes = (track.box(seconds) for track, times in seen if times[0] <= seconds <= times[-1])
        return all(is_filled(original, pixels, grown(box, *[-0.15] * 4)) for box in boxes)

    def _is_askew(self, face: Face, pixels: np.ndarray, original: np.ndarray | None) -> bool:
        """Hands and hair pass for faces that lie on their side, in a frame that is plainly upright."""
        if not (self._detector and face.turns and (face.score or 1) < LEAST_ASKEW):
            return False
        if original is not None and is_intact(original, pixels, face.box):
            upright = detect_in_turns(self._detector, original, [0])
            if any((one.score or 0) >= LEAST_ASKEW for one in upright):
                return True
        return SecondOpinion(pixels, self._people, AUDIT_SIDE).is_on_somebody_standing(face)

    def _on_people(self, faces: Sequence[Face], seconds: float, pixels: np.ndarray) -> list[Face]:
        """What stays in its place is asked about once a second, not in every frame."""
        asked, likely = [], []
        for face in faces:
            recent = (is_face for one, is_face in list(self._judged) if _is_same_sighting(one, face, seconds))
            if (is_face := next(recent, None) if (face.score or 1) < UNMISTAKABLE else True) is None:
                asked.append(face)
            likely += [face] if is_face else []
        likely += SecondOpinion(pixels, self._people, AUDIT_SIDE).likely(asked)
        self._judged.extend([(replace(face, seconds=seconds), face in likely) for face in asked])
        return likely

    def _detected(self, pixels: np.ndarray, thorough: bool) -> list[Face]:
        if self._detector is None:
            return []
        if thorough:
            return detect_exhaustively(self._detector, pixels)
        return detect_in_turns(self._detector, pixels, [0])

    def _shows_another_face(self, original: np.ndarray, released: np.ndarray, face: Face) -> bool:
        """Whether the original has a face there, which is not this one even when their landmarks are made to meet."""
        assert self._detector
        before, after = (face_at(pixels, face.box, self._detector) for pixels in (original, released))
        if before is None or after is None:
            return before is not None
        warp = similarity(np.asarray(before.landmarks), np.asarray(after.landmarks))
        met = cv2.warpAffine(original, warp, released.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        return not shows_through(met, released, face) and _likeness(met, released, face.box) < _SAME_FACE


def _is_same_sighting(earlier: Face, face: Face, seconds: float) -> bool:
    return abs((earlier.seconds or 0) - seconds) < 1 and overlap(earlier.box, face.box) > 0.7


def _same_surroundings(original: np.ndarray, released: np.ndarray, box: Box, masked: Iterable[Box]) -> bool:
    """Whether two frames show one moment of one scene around a face. They may differ at it, and at the `masked`."""
    around = square(box, _CONTEXT)
    scale = _CONTEXT_SIDE / (around[2] - around[0])
    before, after = (
        cropped(pixels, around, _CONTEXT_SIDE).mean(axis=2, dtype=np.float32)
        for pixels in (original, released)
    )

    def place(one: Box) -> tuple[slice, slice]:
        return window(moved(one, scale, scale, -around[0] * scale, -around[1] * scale), before.shape)

    compared = np.zeros(before.shape, bool)
    compared[place((0, 0, released.shape[1], released.shape[0]))] = True
    for one in (box, *masked):
        compared[place(grown(one, *[_MASKED] * 4))] = False
    difference = cv2.blur(after - before, (2, 2))[compared]
    return not compared.any() or bool(
        (np.abs(difference - np.median(difference)) > _OTHER).mean() <= _MOST_OTHER
    )


def _likeness(original: np.ndarray, released: np.ndarray, box: Box) -> float:
    """Of the features, which outlast the fine detail when a face is compressed or changes its expression."""
    greys = (
        cropped(one, grown(box, *[0.25] * 4), 30).mean(axis=2, dtype=np.float32)
        for one in (original, released)
    )
    before, after = ((grey - cv2.GaussianBlur(grey, (0, 0), 2.5))[7:-7, 7:-7] for grey in greys)
    return float(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED).max())


def _tracked(seconds: float, found: list[Face], sure: list[Face], tracks: list[Track]) -> list[Face]:
    """Under a bar or half a mask, only the original's tracks show that there is a face."""
    faces = [face for face in found if face not in sure and is_on(face, seconds, tracks)]
    keys = (
        key
        for track in tracks
        for key in faces_among(track.keys)
        if abs((key.seconds or 0) - seconds) <= TOLERANCE
    )
    return faces + [
        key for key in keys if (key.score or 0) >= LEAST_FACE_SCORE and not is_among(key, sure + faces)
    ]


def is_on(face: Region, seconds: float, tracks: Iterable[Track]) -> bool:
    return is_among(face, (Face(track.box(seconds)) for track in tracks if track.shows(seconds)))
