"""Reading a video: its frames in order of time, upright, in chunks that can be decoded apart."""

import errno
import math
import re
import threading
from array import array
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from faceaudit.data.files import opening
from faceaudit.errors import InputError, first_line

CHUNK_SECONDS = 20
# A playlist under a video's name would open other files, or the network.
_SAFE = {"format_whitelist": "mov,mp4,m4a,3gp,3g2,mj2,matroska,webm,avi", "protocol_whitelist": "file"}

type Chunk = tuple[float, float]  # the timestamps from which it starts, and before which it stops
type Timed = tuple[float, av.VideoFrame]  # seconds from the first frame


@contextmanager
def opened_video(path: Path) -> Iterator[InputContainer]:
    """Whatever fails within names the file."""
    opening(path)
    try:
        with av.open(str(path.absolute()), container_options=dict(_SAFE)) as container:
            yield container
    except av.FFmpegError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise _broken(path, error.strerror or first_line(error)) from error


def as_fraction(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def _broken(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is cut short or not a video ({cause}). Replace or remove it.")


@dataclass(frozen=True, eq=False)
class Video:
    path: Path
    stream: int
    time_base: Fraction
    start: int  # the first frame's timestamp
    step: int  # a usual frame's duration
    last_step: int
    times: np.ndarray  # of every frame, in seconds
    chunks: list[Chunk]
    stored_size: tuple[int, int]  # width and height
    turns: int  # quarter turns anticlockwise that set a frame upright, after any mirroring
    mirrored: bool
    by_order: bool  # it has no times of presentation, as AVI has none
    pixel_aspect: Fraction  # how much wider than tall a pixel is shown, when upright

    @property
    def size(self) -> tuple[int, int]:
        """Width and height when upright."""
        return (self.stored_size[1], self.stored_size[0]) if self.turns % 2 else self.stored_size

    def seconds(self, timestamp: float) -> float:
        return (timestamp - self.start) * float(self.time_base)

    def frames(self, chunk: Chunk = (-math.inf, math.inf)) -> Iterator[Timed]:
        """Each frame's `pts` is set, and rises."""
        with opened_video(self.path) as container:
            stream, last = container.streams.video[self.stream], None
            stream.codec_context.thread_type = "AUTO"
            if chunk[0] > self.start:
                container.seek(int(chunk[0]), stream=stream)
            for frame in container.decode(stream):
                if frame.is_corrupt:
                    raise _broken(self.path, "a frame is damaged")
                stamp = frame.dts if self.by_order else frame.pts
                if stamp is None or (last is not None and stamp <= last):
                    stamp = self.start if last is None else last + (self.step if stamp is None else 1)
                if (last := stamp) >= chunk[1]:
                    return
                if stamp >= chunk[0]:
                    frame.pts = stamp - self.start * self.by_order
                    yield self.seconds(stamp), frame

    def frames_at(self, wanted: Iterable[float]) -> Iterator[Timed]:
        """Each of the times in order, with the frame that shows then."""
        due = sorted(set(wanted), reverse=True)
        for chunk in self.chunks:
            if due and due[-1] < self.seconds(chunk[1]):
                for seconds, frame in self.frames(chunk):
                    while due and due[-1] <= seconds + 0.001:
                        yield due.pop(), frame
                    if not due or due[-1] >= self.seconds(chunk[1]):
                        break

    def upright(self, plane: np.ndarray) -> np.ndarray:
        return np.rot90(plane[:, ::-1] if self.mirrored else plane, self.turns)

    def rgb(self, frame: av.VideoFrame, longest: int | None = None) -> np.ndarray:
        scale = min(1.0, longest / max(self.size)) if longest else 1.0
        width, height = (max(1, round(side * scale)) for side in self.stored_size)
        small = _converter().reformat(
            frame, width, height, "rgb24", interpolation="AREA" if scale < 1 else None, threads=1
        )
        return np.ascontiguousarray(self.upright(small.to_ndarray()))


_local = threading.local()


def _converter() -> VideoReformatter:
    """One for each thread, since a frame's own would be set up anew for every frame."""
    if not hasattr(_local, "converter"):
        _local.converter = VideoReformatter()
    return _local.converter


def read_video(path: Path) -> Video:
    """It reads every packet, and decodes one frame."""
    with opened_video(path) as container:
        moving = [
            i
            for i, one in enumerate(container.streams.video)
            if not one.disposition & Disposition.attached_pic
        ]
        if not moving:
            raise _broken(path, "it holds no moving pictures")
        stream = container.streams.video[moving[0]]
        aspect = as_fraction(stream.sample_aspect_ratio or 1)
        by_order = container.format.name == "avi"
        stamps, keys, first, last = array("q"), [], None, (-math.inf, 0)
        for packet in container.demux(stream):
            stamp = packet.dts if by_order else packet.pts
            if packet.is_corrupt:
                raise _broken(path, "a packet is damaged")
            if stamp is not None and not packet.is_discard:
                stamps.append(stamp)
                if packet.is_keyframe:
                    keys.append(stamp)
                last = max(last, (stamp, packet.duration or 0))
            first = first or next(iter(packet.decode()), None)
        if first is None or not stamps or not stream.time_base:
            raise _broken(path, "no frame could be decoded")
        time_base = as_fraction(stream.time_base)
        ordered = np.sort(stamps)
        step = max(1, int(np.median(np.diff(ordered)))) if len(ordered) > 1 else round(0.04 / time_base)
        start = (first.dts if by_order else first.pts) or 0
        if (
            float((ordered[-1] - ordered[0] + step) * time_base)
            < 0.9 * _stated_seconds(container, stream) - 1
        ):
            raise _broken(path, "it ends before its stated length")
    bounds = [-math.inf]
    for key in () if by_order else keys:
        if (key - max(bounds[-1], start)) * time_base >= CHUNK_SECONDS:
            bounds.append(key)
    times = (ordered - (ordered[0] if by_order else start)) * float(time_base)
    turns, mirrored = _orientation(first)
    return Video(
        path,
        moving[0],
        time_base,
        start,
        step,
        step if by_order else last[1] or step,
        times[times >= 0],
        list(pairwise([*bounds, math.inf])),
        (first.width, first.height),
        turns,
        mirrored,
        by_order,
        1 / aspect if turns % 2 else aspect,
    )


def _stated_seconds(container: InputContainer, stream: av.VideoStream) -> float:
    """Matroska states the length of the whole file, whose sound may outlast the pictures."""
    if stream.duration and stream.time_base:
        return float(stream.duration * as_fraction(stream.time_base))
    if tagged := re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", "")):
        return (
            3600 * int(tagged[1])
            + 60 * int(tagged[2])
            + float(tagged[3])
            - (container.start_time or 0) / av.time_base
        )
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 0, False
    (a, b, _), (c, d, _) = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2].astype(float)
    mirror = -1 if a * d < b * c else 1
    return round(-math.atan2(mirror * b, mirror * a) / (math.pi / 2)) % 4, mirror < 0
