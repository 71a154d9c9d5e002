"""The pixels that the page shows. They are decoded as `redact` decodes them, so that boxes lie where it paints."""

import atexit
import math
import threading
from collections import deque
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from faceaudit.data.pictures import is_video, picture_shape, read_picture, require_video
from faceaudit.errors import InputError
from faceaudit.regions.box_entries import version_of
from faceaudit.regions.crops import cropped, resized
from faceaudit.regions.geometry import Box
from faceaudit.regions.review_folder import file_stamp

if TYPE_CHECKING:
    from faceaudit.data.video import Timed, Video

_FITTED, _TILE = 2048, 192  # the longest side until somebody zooms in, and the side of a crop
_BEHIND = 8  # frames that are kept for stepping back


class Player:
    """Any frame of a video. It goes on decoding from where it stands, unless seeking is quicker."""

    def __init__(self, video: Video) -> None:
        self.video, self._lock = video, threading.Lock()
        self._recent: deque[Timed] = deque(maxlen=_BEHIND + 1)

    def frame(self, seconds: float) -> np.ndarray:
        video, recent = self.video, self._recent
        index = max(0, int(np.searchsorted(video.times, seconds + 0.001, "right")) - 1)
        stamp = int(video.timing.stamps[index])
        wanted = video.seconds(stamp)
        with self._lock:
            if not recent or wanted < recent[0][0] or video.is_worth_seeking(recent[-1][0], stamp):
                key = video.timing.key_before(stamp) or -math.inf
                start = max(key * video.timing.fields, int(video.timing.stamps[max(0, index - _BEHIND)]))
                self._frames = video.frames((start, math.inf), hurried=True)
                recent.clear()
            while not recent or recent[-1][0] < wanted:
                if not (timed := next(self._frames, None)):
                    recent.clear()
                    raise InputError(f"The frame at {seconds:.3f} s of {video.path} cannot be decoded.")
                recent.append(timed)
            return video.rgb(next(frame for time, frame in recent if time >= wanted))


def player(path: Path) -> Player:
    return _player(path, file_stamp(path))


@lru_cache(4)
def _player(path: Path, stamp: object) -> Player:
    require_video()
    from faceaudit.data.video import read_video

    return Player(read_video(path))


atexit.register(_player.cache_clear)  # while PyAV can still close their files


def has_version(path: Path, version: str) -> bool:
    return _version(path, file_stamp(path)) == version


@lru_cache(1024)
def _version(path: Path, stamp: object) -> str:
    return version_of(path)


def view(path: Path, seconds: float, whole: bool) -> tuple[np.ndarray, tuple[int, int]]:
    """And the width and height that boxes refer to. Unless it is asked for `whole`, a large picture is shrunk."""
    if is_video(path) or whole or max(stored := picture_shape(path)) <= _FITTED:
        pixels = _whole(path, seconds)
        return pixels, (pixels.shape[1], pixels.shape[0])
    pixels, (short, long) = read_picture(path, at_least=_FITTED // 2), sorted(stored)
    (height, width), scale = pixels.shape[:2], min(1, _FITTED / max(pixels.shape))
    pixels = resized(pixels, (math.ceil(width * scale), math.ceil(height * scale)))
    return pixels, (long, short) if width > height else (short, long)


def tile(path: Path, seconds: float, around: Box) -> np.ndarray:
    return cropped(_whole(path, seconds), around, _TILE)


def _whole(path: Path, seconds: float) -> np.ndarray:
    return player(path).frame(seconds) if is_video(path) else read_picture(path)


def encoded(pixels: np.ndarray, kind: str) -> bytes:
    return cv2.imencode(f".{kind}", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
