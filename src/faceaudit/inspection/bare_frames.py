"""Finding the faces that a frame of a released video leaves bare."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from faceaudit.data.video import Video
from faceaudit.inspection.inspected import LEAST_FACE_SCORE, is_among
from faceaudit.inspection.untouched import looks_clear, shows_through
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.exhaustive import detect_exhaustively
from faceaudit.regions.region import Face, Region, faces_among
from faceaudit.regions.track import TOLERANCE, Track

_EXHAUSTIVE_EVERY = 2.0  # seconds between searches each way up and at twice the scale
_ON_A_TRACK = 0.45  # the score that is enough where the original has a face


class BareFaceSearch:
    """`tracks` should be covered, and `kept` were declared to stay visible. Any thread may use it."""

    def __init__(
        self, video: Video, tracks: Sequence[Track], kept: Sequence[Track], detector: FaceDetector | None
    ) -> None:
        self._tracks, self._kept = tracks, kept
        self._detector = FaceDetector(detector.path, _ON_A_TRACK) if detector else None
        self._spans = np.reshape([track.times[[0, -1]] for track in tracks], (-1, 2))
        due = np.searchsorted(video.times, np.arange(0, video.times[-1] + 1e-9, _EXHAUSTIVE_EVERY))
        self._exhaustive = set(video.times[due.clip(max=len(video.times) - 1)].round(3))

    def at(self, seconds: float, pixels: np.ndarray, original: np.ndarray | None) -> list[Face]:
        found = self._detected(seconds, pixels)
        if original is None:
            bare = [
                face
                for face in found
                if (face.score or 0) >= LEAST_FACE_SCORE and looks_clear(pixels, face.box)
            ]
        else:
            faces = self._with_tracked(seconds, found)
            bare = [face for face in faces if shows_through(original, pixels, face)]
        return [
            replace(face, seconds=seconds, landmarks=None)
            for face in bare
            if not is_on(face, seconds, self._kept)
        ]

    def _detected(self, seconds: float, pixels: np.ndarray) -> list[Face]:
        if self._detector is None:
            return []
        if round(seconds, 3) in self._exhaustive:
            return detect_exhaustively(self._detector, pixels)
        return self._detector.detect(pixels)

    def _with_tracked(self, seconds: float, found: list[Face]) -> list[Face]:
        """Under a bar or half a mask, only the original's tracks show that there is a face."""
        starts, ends = self._spans.T
        showing = np.flatnonzero((starts - TOLERANCE <= seconds) & (seconds <= ends + TOLERANCE))
        tracks = [self._tracks[index] for index in showing.tolist()]
        faces = [
            face for face in found if (face.score or 0) >= LEAST_FACE_SCORE or is_on(face, seconds, tracks)
        ]
        keys = (
            key
            for track in tracks
            for key in faces_among(track.keys)
            if abs((key.seconds or 0) - seconds) <= TOLERANCE
        )
        return faces + [
            key for key in keys if (key.score or 0) >= LEAST_FACE_SCORE and not is_among(key, faces)
        ]


def is_on(face: Region, seconds: float, tracks: Iterable[Track]) -> bool:
    return is_among(face, (Face(track.box(seconds)) for track in tracks if track.shows(seconds)))
