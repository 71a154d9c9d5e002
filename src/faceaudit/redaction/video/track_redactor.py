"""Redacting the tracks in a video's frames."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from faceaudit.data.video import Video
from faceaudit.data.video_output import Coding, Planes
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods import filters
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.geometry import Box, Window
from faceaudit.regions.track import TOLERANCE, Track

_KEPT_SIDE = 128


class TrackRedactor:
    """A mosaic that followed its face would show a new grid in each frame, and those add up to the face.

    So each track keeps the mosaic of its best frame.
    """

    def __init__(self, video: Video, tracks: Sequence[Track], method: Method, mask: Mask) -> None:
        self._video, self._method, self._mask = video, method, mask
        self._tracks = [track for track in tracks if not track.kept]
        self._spans = np.reshape([track.times[[0, -1]] for track in self._tracks], (-1, 2)) + np.array(
            [-TOLERANCE, TOLERANCE]
        )
        self._mosaics: dict[Track, Planes] = {}
        best = defaultdict(list)
        for track in self._tracks if method.name == "pixelate" else ():
            best[track.best.seconds or 0.0].append(track)
        for seconds, frame in video.frames_at(best):
            planes = Coding.of(frame).planes(video, frame)
            for track in best[seconds]:
                self._mosaics[track] = [self._mosaic(plane, track.best.box) for plane in planes]

    def redact(self, seconds: float, planes: Planes, coding: Coding) -> None:
        width, height = self._video.size
        for index in np.flatnonzero((self._spans[:, 0] <= seconds) & (seconds <= self._spans[:, 1])):
            x1, y1, x2, y2 = self._mask.box(box := (track := self._tracks[index]).box(seconds))
            if x2 <= 0 or y2 <= 0 or x1 >= width or y1 >= height:
                continue
            for number, plane in enumerate(planes):
                scale = plane.shape[1] / width
                window, inside = self._region(plane, box)
                patch: np.ndarray | int = coding.black[number]
                if self._method.name == "blur":
                    patch = filters.blur(np.ascontiguousarray(plane[window]), self._method.size, scale)
                elif track in self._mosaics:
                    patch = cv2.resize(
                        self._mosaics[track][number], inside.shape[::-1], interpolation=cv2.INTER_NEAREST
                    )
                plane[window] = (
                    patch if self._mask.shape == "rectangle" else np.where(inside, patch, plane[window])
                )

    def _region(self, plane: np.ndarray, box: Box) -> tuple[Window, np.ndarray]:
        scale = plane.shape[1] / self._video.size[0]
        return self._mask.pixels(
            (box[0] * scale, box[1] * scale, box[2] * scale, box[3] * scale), plane.shape
        )

    def _mosaic(self, plane: np.ndarray, box: Box) -> np.ndarray:
        patch = np.ascontiguousarray(plane[self._region(plane, box)[0]])
        mosaic = filters.pixelate(patch, self._method.size, plane.shape[1] / self._video.size[0])
        return cv2.resize(mosaic, (_KEPT_SIDE, _KEPT_SIDE), interpolation=cv2.INTER_NEAREST)
