"""Writing a video from pixels alone: in segments, which are then joined. Nothing but timing and colour follows them."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import av
import numpy as np

from faceaudit.data.video import Timed, Video, as_fraction, opened_video
from faceaudit.errors import InputError

_CONTAINERS = {
    ".avi": "avi",
    ".m4v": "mp4",
    ".mkv": "matroska",
    ".mov": "mov",
    ".mp4": "mp4",
    ".webm": "webm",
}
# With no B-frames, segments can be joined at any frame, whatever the frame rate does.
_ENCODERS = {
    "libx264": {"preset": "veryfast", "crf": "21", "bf": "0"},
    "libx265": {"preset": "ultrafast", "crf": "21", "x265-params": "bframes=0:log-level=none:info=0"},
    "libvpx-vp9": {
        "deadline": "realtime",
        "cpu-used": "8",
        "crf": "28",
        "b": "0",
        "row-mt": "1",
        "auto-alt-ref": "0",
    },
}
_FULL_RANGE, _BT_601 = 2, 6

type Planes = list[np.ndarray]  # luma and two of chroma, upright


@dataclass(frozen=True)
class Coding:
    """How a video's frames are held while they are redacted: as its own YUV, so that no colour is converted."""

    format: str
    bits: int
    full_range: bool

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        chroma = "444" if frame.width % 2 or frame.height % 2 else "420"
        full_range = frame.color_range == _FULL_RANGE and not frame.format.is_rgb
        if frame.format.components[0].bits > 8:
            return cls(f"yuv{chroma}p10le", 10, full_range)
        return cls(f"yuv{chroma}p", 8, full_range)

    @property
    def black(self) -> list[int]:
        return [level << (self.bits - 8) for level in (0 if self.full_range else 16, 128, 128)]

    def planes(self, video: Video, frame: av.VideoFrame) -> Planes:
        """Read only, since the decoder predicts later frames from them."""
        if (
            frame.format.name.replace("yuvj", "yuv") != self.format
            or (frame.width, frame.height) != video.stored_size
        ):
            frame = frame.reformat(
                *video.stored_size, self.format, dst_color_range="JPEG" if self.full_range else "MPEG"
            )
        return [video.upright(plane) for plane in self.arrays(frame)]

    def arrays(self, frame: av.VideoFrame) -> Planes:
        kind = np.uint16 if self.bits > 8 else np.uint8
        return [
            np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
        ]


def write_segment(
    path: Path,
    video: Video,
    frames: Iterable[Timed],
    change: Callable[[float, av.VideoFrame, Planes, Coding], None],
) -> None:
    """`change` is given each frame's time, the frame, and a copy of its planes to alter."""
    with av.open(str(path.absolute()), "w", "nut") as container:
        stream: Any = None
        for seconds, frame in frames:
            if stream is None:
                stream = _add_stream(container, video, frame, coding := Coding.of(frame))
            new = av.VideoFrame(*video.size, coding.format)
            for plane, source in zip(planes := coding.arrays(new), coding.planes(video, frame), strict=True):
                plane[:] = source
            change(seconds, frame, planes, coding)
            new.pts, new.time_base = frame.pts, video.time_base
            container.mux(stream.encode(new))
        if stream is None:
            raise InputError(f"A part of {video.path} could not be decoded. Replace or remove it.")
        container.mux(stream.encode())


def _add_stream(container: Any, video: Video, frame: av.VideoFrame, coding: Coding) -> Any:
    suffix = video.path.suffix.lower()
    encoder = (
        "libvpx-vp9"
        if suffix == ".webm"
        else "libx265"
        if coding.bits > 8 and suffix != ".avi"
        else "libx264"
    )
    stream = container.add_stream(
        encoder, (1 / (video.step * video.time_base)).limit_denominator(1001), _ENCODERS[encoder]
    )
    context = stream.codec_context
    context.width, context.height = video.size
    context.pix_fmt = coding.format
    stream.time_base = context.time_base = video.time_base
    context.thread_type, context.thread_count = "FRAME", 0
    _describe(context, video, frame, coding)
    return stream


def _describe(context: Any, video: Video, frame: av.VideoFrame, coding: Coding) -> None:
    context.color_range = _FULL_RANGE if coding.full_range else 1
    context.colorspace = _BT_601 if frame.format.is_rgb else frame.colorspace
    context.color_primaries = frame.color_primaries
    context.color_trc = frame.color_trc
    context.sample_aspect_ratio = video.pixel_aspect


def join_segments(path: Path, segments: Sequence[Path], video: Video, keep_audio: bool) -> None:
    with (
        av.open(
            str(path.absolute()),
            "w",
            _CONTAINERS[path.suffix.lower()],
            container_options={"fflags": "+bitexact"},
        ) as out,
        opened_video(video.path) as source,
    ):
        with av.open(str(segments[0].absolute())) as first:
            pictures = out.add_stream_from_template(first.streams.video[0], opaque=True)
        pictures.time_base = video.step * video.time_base if video.by_order else video.time_base
        if pictures.codec_context.name == "hevc" and out.format.name in ("mp4", "mov"):
            pictures.codec_context.codec_tag = "hvc1"  # Apple's players know no other
        heard = [one for one in source.streams.audio if keep_audio and one.codec_context]
        sounds = {one.index: out.add_stream_from_template(one, opaque=True) for one in heard}
        for stream in out.streams:
            stream.metadata.clear()

        def sound() -> Iterator[av.Packet]:
            for packet in source.demux(heard) if heard else ():
                if packet.size and packet.pts is not None:
                    packet.stream = sounds[packet.stream.index]
                    yield packet

        for packet in heapq.merge(
            _packets(segments, pictures, video), sound(), key=lambda p: p.pts * float(p.time_base)
        ):
            out.mux(packet)


def _packets(segments: Sequence[Path], stream: Any, video: Video) -> Iterator[Any]:
    """Each lasts until the next."""
    previous: Any = None
    for segment in segments:
        with av.open(str(segment.absolute())) as container:
            for packet in filter(lambda packet: packet.size, container.demux()):
                packet.dts, packet.stream = packet.pts, stream
                if previous is not None:
                    previous.duration = packet.pts - previous.pts
                    yield previous
                previous = packet
    previous.duration = round(video.last_step * video.time_base / as_fraction(previous.time_base))
    yield previous
