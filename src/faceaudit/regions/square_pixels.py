"""A video's frames in the shape that a player shows. Detectors and recognisers miss faces that are stored squeezed."""

import numpy as np
from av import VideoFrame

from faceaudit.data.video import Video
from faceaudit.regions.crops import resized

_MOST_STRETCH = 4  # a wilder shape shrinks the other side too, so that a tag cannot exhaust the memory


def shown_size(video: Video) -> tuple[int, int]:
    aspect = float(video.pixel_aspect)
    across, down = max(aspect, 1), max(1 / aspect, 1)
    shrink = max(1, max(across, down) / _MOST_STRETCH)
    return max(1, round(video.size[0] * across / shrink)), max(1, round(video.size[1] * down / shrink))


def stretch(video: Video) -> tuple[float, float]:
    """The factors across and down from stored pixels to shown ones."""
    width, height = shown_size(video)
    return width / video.size[0], height / video.size[1]


def shown(video: Video, frame: VideoFrame) -> np.ndarray:
    """Upright RGB."""
    return resized(video.rgb(frame), shown_size(video))
