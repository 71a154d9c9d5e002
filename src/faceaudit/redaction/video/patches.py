"""Cutting the covered pixels out of a video for its seal, and pasting them back into the release."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from faceaudit.data.video import Video, read_video
from faceaudit.data.video_output import shown_window, write_lossless
from faceaudit.errors import InputError
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.seals import Patch
from faceaudit.regions.geometry import moved, window
from faceaudit.regions.track import Timeline, Track

_REACH = np.array([-2, -2, 2, 2])  # pixels by which a mask in halved chroma may pass its box


def covered_patches(video: Video, tracks: Sequence[Track], mask: Mask) -> Iterator[Patch]:
    """In RGB, where they lie in the release's frames."""
    timeline = Timeline([track for track in tracks if not track.kept])
    left, top, width, height = shown_window(video)
    for number, (seconds, frame) in enumerate(video.frames()):
        if showing := timeline.at(seconds):
            pixels = video.rgb(frame, deep=video.canvas.bits > 8)[top : top + height, left : left + width]
            for track in showing:
                box = moved(mask.of(track.kind).box(track.box(seconds)), 1, 1, -left, -top)
                yield Patch.cut(number, pixels, window(tuple(box + _REACH), pixels.shape), compressed=True)


def write_restored(path: Path, released: Path, frames: int, patches: Iterator[Patch]) -> None:
    video = read_video(released)
    if len(video.times) != frames:
        raise InputError(
            f"{released} has {len(video.times)} frames, and its seal {frames}, so they do not fit."
        )

    def restored() -> Iterator[tuple[float, np.ndarray]]:
        patch = next(patches, None)
        for number, (seconds, frame) in enumerate(video.frames()):
            pixels = video.rgb(frame, deep=video.canvas.bits > 8).copy()
            while patch and patch.frame == number:
                patch.paste(pixels)
                patch = next(patches, None)
            yield seconds, pixels

    write_lossless(path, video, restored())
