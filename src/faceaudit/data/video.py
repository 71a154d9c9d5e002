"""Reading a video: its frames in order of time, upright, in chunks that can be decoded apart."""

import errno
import math
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, pairwise
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from faceaudit.data.files import opening
from faceaudit.data.video_display import Display
from faceaudit.data.video_frames import Canvas, Stamped, field_pairs
from faceaudit.data.video_packets import BROADCAST, as_fraction, packets_from, survey
from faceaudit.data.video_timing import Timing, is_cut_short
from faceaudit.errors import InputError, first_line

CHUNK_SECONDS = 20
_SEEK_FRAMES = 10  # that could be decoded in the time of a seek
_MOST_PIXELS, _LONGEST_SIDE = 8192**2, 16384  # the encoders go no further
# A file is read as what it holds, whatever its suffix. A playlist would open other files, or the network.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg,mxf,dv,rm,wtv,ivf,yuv4mpegpipe,mpegvideo,m4v,h264,hevc"
_SAFE = {"format_whitelist": _FORMATS, "protocol_whitelist": "file"}
_BOUNDED = {"max_pixels": str(_MOST_PIXELS + 2**20)}  # decoders count their padding
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}

type Chunk = tuple[float, float]  # the timestamps from which it starts, and before which it stops
type Timed = tuple[float, av.VideoFrame]  # seconds from the first frame


@contextmanager
def opened_video(path: Path) -> Iterator[InputContainer]:
    """Whatever fails within names the file."""
    opening(path)
    try:
        with av.open(path.absolute(), options=_BOUNDED, container_options=_SAFE) as container:
            yield container
    except av.FFmpegError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise _broken(path, error.strerror or first_line(error)) from error


def _broken(path: Path, cause: str) -> InputError:
    return InputError(f"{path} is cut short or not a video ({cause}). Replace or remove it.")


@dataclass(frozen=True, eq=False)
class Video:
    """Each field of an interlaced video counts as a frame."""

    path: Path
    stream: int  # among the video streams
    time_base: Fraction
    start: int  # the first frame's timestamp
    step: int  # a usual frame's duration
    last_step: int
    times: np.ndarray  # of every frame, in seconds
    chunks: list[Chunk]
    stored_size: tuple[int, int]  # width and height
    turns: int  # quarter turns anticlockwise that set a frame upright, after any mirroring
    mirrored: bool
    pixel_aspect: Fraction  # how much wider than tall a pixel is shown, when upright
    timing: Timing
    canvas: Canvas
    reshaped: bool  # its pixels change their shape midway
    crop: tuple[int, ...]  # what players cut off the stored frame's top, bottom, left and right
    display: Display

    @property
    def size(self) -> tuple[int, int]:
        """Width and height when upright."""
        return (self.stored_size[1], self.stored_size[0]) if self.turns % 2 else self.stored_size

    def seconds(self, timestamp: float) -> float:
        return (timestamp - self.start) * float(self.time_base)

    def frames(self, chunk: Chunk = (-math.inf, math.inf), hurried: bool = False) -> Iterator[Timed]:
        """All have the stored size. Each frame's `pts` is set, and rises.

        If `hurried`, the frames before the chunk that no other refers to are not decoded, where that is safe.
        """
        with opened_video(self.path) as container:
            frames = self._decoded(container, self.timing.key_before(chunk[0]), chunk[0] if hurried else None)
            for stamp, frame, _ in self.canvas.fitted(self._fields(frames) if self.timing.parity else frames):
                if stamp >= chunk[1]:
                    return
                if stamp >= chunk[0]:
                    frame.pts = stamp
                    yield self.seconds(stamp), frame

    def _decoded(self, container: InputContainer, key: int | None, needed: float | None) -> Iterator[Stamped]:
        """From that keyframe, or the first. The timestamps rise."""
        stream, timing = container.streams.video[self.stream], self.timing
        context = stream.codec_context
        context.thread_type, context.options = "AUTO", dict(_BOUNDED)
        last, aspect = None, self.canvas.aspect
        skips = context.name == "h264" and not (timing.parity or timing.by_order)
        for packet in chain(packets_from(container, stream, key), [None]):
            if skips and needed is not None:
                early = packet and packet.pts is not None and packet.pts < needed
                context.skip_frame = "NONREF" if early else "DEFAULT"
            for frame in context.decode(packet):
                own = frame.dts if timing.by_order else frame.pts
                if own is not None and last is None and own * timing.fields < self.start:
                    continue
                if frame.is_corrupt:
                    raise _broken(self.path, "a frame is damaged")
                if self.reshaped and frame.key_frame:
                    aspect = as_fraction(context.sample_aspect_ratio or 1)
                last = timing.stamp(own, last)
                yield last, frame, aspect

    def _fields(self, frames: Iterable[Stamped]) -> Iterator[Stamped]:
        for first, (stamp, frame, aspect) in field_pairs(frames, self.timing.parity):
            yield first
            yield self.timing.second_field(stamp), frame, aspect

    def frames_at(self, wanted: Iterable[float]) -> Iterator[Timed]:
        """Each of the times in order, with the frame that shows then."""
        times = sorted(set(wanted), reverse=True)
        places = np.searchsorted(self.times, np.add(times, 0.001), "right").clip(1) - 1
        due = list(zip(times, self.timing.stamps[places].tolist(), strict=True))
        while due:
            for seconds, frame in self.frames((due[-1][1], math.inf)):
                while due and self.seconds(due[-1][1]) <= seconds:
                    yield due.pop()[0], frame
                if not due or self.is_worth_seeking(seconds, due[-1][1]):
                    break
            else:
                return

    def is_worth_seeking(self, seconds: float, stamp: int) -> bool:
        key = self.timing.key_before(stamp)
        return key is not None and self.seconds(key * self.timing.fields - _SEEK_FRAMES * self.step) > seconds

    def upright(self, plane: np.ndarray) -> np.ndarray:
        plane = cv2.flip(plane, 1) if self.mirrored else plane
        return cv2.rotate(plane, _ROTATIONS[self.turns]) if self.turns else plane

    def rgb(self, frame: av.VideoFrame, longest: int | None = None, deep: bool = False) -> np.ndarray:
        """Upright, in 8 bits or, if `deep`, in 16."""
        scale = min(1.0, longest / max(self.size)) if longest else 1.0
        width, height = (max(1, round(side * scale)) for side in self.stored_size)
        small = converter().reformat(
            frame,
            width,
            height,
            "rgb48le" if deep else "rgb24",
            interpolation="AREA" if scale < 1 else None,
            threads=1,
        )
        return np.ascontiguousarray(self.upright(small.to_ndarray()))


_local = threading.local()


def converter() -> VideoReformatter:
    """One for each thread, since a frame's own would be set up anew for every frame."""
    if not hasattr(_local, "converter"):
        _local.converter = VideoReformatter()
    return _local.converter


def read_video(path: Path) -> Video:
    """It reads every packet, and decodes a few frames."""
    with opened_video(path) as container:
        stream = _shown_stream(path, container)
        index, context = container.streams.video.index(stream), stream.codec_context
        aspect, order = as_fraction(stream.sample_aspect_ratio or 1), context.field_order
        crop = np.frombuffer(context.coded_side_data.get("frame_cropping", bytes(16)), "<u4").tolist()
        context.options = dict(_BOUNDED)
        found = survey(container, stream)
        # A broadcast's packets are marked wherever two recordings meet, and its frames tell what is whole.
        if found.damaged and container.format.name not in BROADCAST:
            raise _broken(path, "a packet is damaged")
        if not found.opening:
            raise _broken(path, "no frame could be decoded")
        timing = Timing.of(container, stream, found, order)
        if is_cut_short(container, stream, found, timing):
            raise _broken(path, "it ends before its stated length")
    first, start, reshaped = found.opening[0], int(timing.stamps[0]), len(set(found.aspects)) > 1
    canvas = Canvas.of(first, found.aspects[0] if reshaped else aspect)
    bounds = [-math.inf]
    for key in timing.keys.tolist():
        if (key - max(bounds[-1], start)) * timing.time_base >= CHUNK_SECONDS:
            bounds.append(key)
    turns, mirrored = _orientation(first)
    return Video(
        path,
        index,
        timing.time_base,
        start,
        timing.step,
        timing.last_step,
        (timing.stamps - start) * float(timing.time_base),
        list(pairwise([*bounds, math.inf])),
        canvas.size,
        turns,
        mirrored,
        1 / canvas.aspect if turns % 2 else canvas.aspect,
        timing,
        canvas,
        reshaped,
        tuple(crop) if sum(crop[:2]) < canvas.size[1] and sum(crop[2:]) < canvas.size[0] else (0, 0, 0, 0),
        Display.of(first),
    )


def _shown_stream(path: Path, container: InputContainer) -> av.VideoStream:
    """The one that a player picks."""
    stills = Disposition.attached_pic | Disposition.timed_thumbnails
    moving = [one for one in container.streams.video if not one.disposition & stills]
    if not moving:
        raise _broken(path, "it holds no moving pictures")
    stream = max(moving, key=lambda one: (bool(one.disposition & Disposition.default), _has_size(one)))
    if not (context := stream.codec_context) or not stream.time_base:
        raise InputError(f"The pictures of {path} are in a codec that cannot be read. Convert it to H.264.")
    width, height = context.width, context.height
    if width * height > _MOST_PIXELS or max(width, height) > _LONGEST_SIDE:
        raise InputError(
            f"{path} is {width:,} by {height:,} pixels, and a video may have at most {_MOST_PIXELS // 10**6} "
            f"megapixels and {_LONGEST_SIDE:,} pixels a side. Scale it down."
        )
    return stream


def _has_size(stream: av.VideoStream) -> bool:
    """A broadcast may list streams that were not recorded."""
    return bool(stream.codec_context and stream.codec_context.width)


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 0, False
    (a, b, _), (c, d, _) = np.frombuffer(bytes(stored), np.int32).reshape(3, 3)[:2].astype(float)
    mirror = -1 if a * d < b * c else 1
    return round(-math.atan2(mirror * b, mirror * a) / (math.pi / 2)) % 4, mirror < 0
