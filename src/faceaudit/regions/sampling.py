"""How closely each frame of a video is searched: by what changes, by its cuts, and by how long a picture stays."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from av import VideoFrame

from faceaudit.data.video import Timed, Video
from faceaudit.regions.track import TOLERANCE

INTERVAL = 0.115  # seconds between whole searches while little moves
_LINGERS = 1.0  # seconds for which a picture stays unchanged before it is searched as a photo is
_MOVED = 14  # grey levels by which a thumbnail has changed, on average, when it is searched sooner
_STILL = 6  # and in no cell, when it is searched later
_CUT, _CUT_LIKENESS = 18, 0.55


class Sample(NamedTuple):
    """A frame that is not searched `whole` is searched where it differs from the last that was."""

    seconds: float
    frame: VideoFrame
    until: float  # when the next frame takes its place
    still_since: float
    whole: bool
    thorough: bool
    cut_from: float | None  # the time of the last frame of the shot before


def samples(video: Video, frames: Iterable[Timed], thorough_every: float) -> Iterator[Sample]:
    """One for every frame. The first and last of each shot are searched whole."""
    waiting = searched = previous = still = None
    searched_at = thorough_at = still_since = -math.inf
    change = 0.0
    for seconds, frame in frames:
        small, until = _thumbnail(frame), shown_until(video, seconds)
        cut_from = None
        if waiting and previous is not None:
            before, change = change, float(cv2.absdiff(small, previous).mean())
            if change > max(_CUT, 3 * before) and _likeness(small, previous) < _CUT_LIKENESS:
                cut_from = waiting.seconds
            yield waiting if cut_from is None else waiting._replace(whole=True)
        if still is None or cv2.absdiff(small, still).max() > _STILL:
            still, still_since = small, seconds
        whole = (
            searched is None
            or cut_from is not None
            or until - seconds >= INTERVAL
            or seconds - searched_at >= _interval(cv2.absdiff(small, searched))
        )
        thorough = (thorough_at < still_since <= until - _LINGERS) or (
            whole and until - thorough_at > thorough_every / (1 if cut_from is None else 3)
        )
        if thorough:
            thorough_at = seconds
        if whole or thorough:
            searched_at, searched = seconds, small
        waiting = Sample(seconds, frame, until, still_since, whole or thorough, thorough, cut_from)
        previous = small
    if waiting:
        yield waiting._replace(whole=True)


def shown_until(video: Video, seconds: float) -> float:
    """When the frame that shows then gives way. A screen recording writes no frame while nothing moves."""
    following = np.searchsorted(video.times, seconds + TOLERANCE)
    if following < len(video.times):
        return float(video.times[following])
    return float(video.times[-1]) + float(video.last_step * video.time_base)


def _interval(change: np.ndarray) -> float:
    """From how the thumbnail has changed since the last search."""
    return 0 if change.mean() > _MOVED else INTERVAL if change.max() > _STILL else 3 * INTERVAL


def _thumbnail(frame: VideoFrame) -> np.ndarray:
    if frame.format.components[0].bits != 8 or not frame.format.is_planar:
        return frame.reformat(48, 48, "gray", interpolation="AREA").to_ndarray().copy()
    luma, step = frame.planes[0], max(1, frame.height // 144)
    grey = np.frombuffer(luma, np.uint8).reshape(luma.height, -1)[::step, : luma.width : step]
    return cv2.resize(grey, (48, 48), interpolation=cv2.INTER_AREA)


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """At the best of small shifts, so that a fast pan is no cut."""
    return float(cv2.matchTemplate(first, second[8:-8, 8:-8], cv2.TM_CCOEFF_NORMED).max())
