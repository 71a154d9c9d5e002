"""Redacting the tracks in a video's frames."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from av import VideoFrame

from faceaudit.data.video import Video
from faceaudit.data.video_output import Coding, Planes
from faceaudit.redaction.methods.redactor import Redactor, cover
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.video.track_faces import TrackFaces
from faceaudit.regions.crops import resized
from faceaudit.regions.geometry import moved
from faceaudit.regions.track import Timeline, Track

_KEPT_SIDE = 128


class TrackRedactor:
    """A method that is applied once for a track takes the track's best frame."""

    def __init__(
        self,
        video: Video,
        tracks: Sequence[Track],
        method: Method,
        redactor: Redactor,
        span: tuple[float, float],
    ) -> None:
        """`span` holds the first and last times that it is asked about."""
        self._video, self._mask = video, redactor.mask
        self._tracks = sorted(
            (one for one in tracks if not one.kept), key=lambda one: method.turn_of(one.kind)
        )
        self._methods = {track: method.on(track.kind) for track in self._tracks}
        self._timeline = Timeline(self._tracks)
        replaced = [
            track
            for track, own in self._methods.items()
            if own.kind.on_track == "one face" and not track.best.doubtful
        ]
        self._faces = TrackFaces(video, replaced, redactor, *span) if replaced else None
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

    def redact(self, seconds: float, frame: VideoFrame, planes: Planes, coding: Coding) -> None:
        width, height = self._video.size
        showing = self._timeline.at(seconds)
        drawn = {}
        if (faces := self._faces) and (replaced := [track for track in showing if track in faces]):
            pixels = self._video.rgb(frame)
            holes = np.any(
                [self._mask.of(one.kind).holes([one.box(seconds)], pixels.shape) for one in showing], 0
            )
            drawn = {track: coding.from_rgb(faces.patch(track, seconds, pixels, holes)) for track in replaced}
        for track in showing:
            mask, box = self._mask.of(track.kind), track.box(seconds)
            x1, y1, x2, y2 = mask.box(box)
            if x2 <= 0 or y2 <= 0 or x1 >= width or y1 >= height:
                continue
            for number, plane in enumerate(planes):
                scale = plane.shape[1] / width
                change = partial(self._patch, track, drawn.get(track), number, scale, coding)
                cover(plane, moved(box, scale, scale, 0, 0), mask, change)

    def _patch(
        self, track: Track, drawn: Planes | None, number: int, scale: float, coding: Coding, patch: np.ndarray
    ) -> np.ndarray:
        match self._methods[track].kind.on_track:
            case "each frame":
                return self._methods[track].filtered(np.ascontiguousarray(patch), scale)
            case "one face" if drawn:
                return resized(drawn[number], (patch.shape[1], patch.shape[0]))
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
