"""Redacting the tracks in a video's frames."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from faceaudit.data.video import Video
from faceaudit.data.video_output import Coding, Planes
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import cover
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.geometry import moved
from faceaudit.regions.track import TOLERANCE, Track

_KEPT_SIDE = 128


class TrackRedactor:
    """A method that is applied once for a track takes the track's best frame."""

    def __init__(self, video: Video, tracks: Sequence[Track], method: Method, mask: Mask) -> None:
        self._video, self._mask = video, mask
        self._tracks = sorted(
            (one for one in tracks if not one.kept), key=lambda one: method.turn_of(one.kind)
        )
        self._methods = {track: method.on(track.kind) for track in self._tracks}
        spans = np.reshape([track.times[[0, -1]] for track in self._tracks], (-1, 2))
        self._starts, self._ends = spans[:, 0] - TOLERANCE, spans[:, 1] + TOLERANCE
        self._stills: dict[Track, Planes] = {}
        best = defaultdict(list)
        for track in self._tracks:
            if self._methods[track].kind.on_track == "once":
                best[track.best.seconds or 0.0].append(track)
        for seconds, frame in video.frames_at(best):
            planes = Coding.of(frame).planes(video, frame)
            self._stills |= {
                track: [self._still(track, plane) for plane in planes] for track in best[seconds]
            }

    def redact(self, seconds: float, planes: Planes, coding: Coding) -> None:
        width, height = self._video.size
        for index in np.flatnonzero((self._starts <= seconds) & (seconds <= self._ends)).tolist():
            track = self._tracks[index]
            mask, box = self._mask.of(track.kind), track.box(seconds)
            x1, y1, x2, y2 = mask.box(box)
            if x2 <= 0 or y2 <= 0 or x1 >= width or y1 >= height:
                continue
            for number, plane in enumerate(planes):
                scale = plane.shape[1] / width
                change = partial(self._patch, track, number, scale, coding)
                cover(plane, moved(box, scale, scale, 0, 0), mask, change)

    def _patch(
        self, track: Track, number: int, scale: float, coding: Coding, patch: np.ndarray
    ) -> np.ndarray:
        match self._methods[track].kind.on_track:
            case "each frame":
                return self._methods[track].filtered(np.ascontiguousarray(patch), scale)
            case "once" if track in self._stills:
                return cv2.resize(
                    self._stills[track][number], patch.shape[::-1], interpolation=cv2.INTER_NEAREST
                )
        return np.array(coding.black[number], patch.dtype)

    def _still(self, track: Track, plane: np.ndarray) -> np.ndarray:
        scale = plane.shape[1] / self._video.size[0]
        window, _ = self._mask.of(track.kind).pixels(moved(track.best.box, scale, scale, 0, 0), plane.shape)
        patch = self._methods[track].filtered(np.ascontiguousarray(plane[window]), scale)
        return cv2.resize(patch, (_KEPT_SIDE, _KEPT_SIDE), interpolation=cv2.INTER_NEAREST)
