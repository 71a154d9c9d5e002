"""How a player shows a video. It shares no code with faceaudit's reader, which it is there to judge."""

from bisect import bisect_right
from dataclasses import dataclass

import av
import cv2
import numpy as np

from tests.filming import filtered


@dataclass(frozen=True)
class Playback:
    times: list  # at which each picture appears, and the last one goes
    pictures: list  # upright, with square pixels

    def at(self, seconds):
        return self.pictures[bisect_right(self.times, seconds) - 1]


def play(path):
    """An interlaced frame shows one field, and then the other."""
    with av.open(str(path)) as container:
        stream, frames, lengths = container.streams.best("video"), [], {}
        aspect = float(stream.sample_aspect_ratio or 1)
        zero = container.start_time / av.time_base if container.format.name == "mpegts" else 0
        for packet in container.demux(stream):
            lengths[packet.pts] = (packet.duration or 0) * float(stream.time_base)
            frames += packet.decode()
    starts = [frame.time - zero for frame in frames]
    ends = [*starts[1:], starts[-1] + (lengths[frames[-1].pts] or starts[-1] - starts[-2])]
    times, pictures = [], []
    for frame, start, end in zip(frames, starts, ends, strict=True):
        fields = filtered(frame, "separatefields") if frame.interlaced_frame else [frame]
        times += np.linspace(start, end, len(fields), endpoint=False).tolist()
        for field in fields:
            square = cv2.resize(field.to_ndarray(format="rgb24"), (round(frame.width * aspect), frame.height))
            pictures.append(_placed(square, frame.side_data.get("DISPLAYMATRIX")))
    return Playback([*times, ends[-1]], pictures)


def _placed(pixels, matrix):
    """By ISO/IEC 14496-12, the pixel at (x, y) is shown at (ax + cy, bx + dy)."""
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]) if matrix else (1, 0, 0, 0, 1)
    return pixels[::d, ::a] if a else pixels.swapaxes(0, 1)[::b, ::c]
