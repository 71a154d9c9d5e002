"""Writing a video from pixels alone: in segments, which are then joined.

Nothing follows the pixels but timing, colour, projection and, if asked, the sound.
"""

import errno
import heapq
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np

from faceaudit.data.pictures import VIDEO_CONTAINERS
from faceaudit.data.video import Timed, Video, converter
from faceaudit.data.video_display import Display
from faceaudit.data.video_frames import FULL_RANGE, LIMITED_RANGE, Canvas
from faceaudit.data.video_sound import add_sound
from faceaudit.errors import InputError, first_line

# With no B-frames, segments can be joined at any frame, whatever the frame rate does.
_X264 = {"preset": "veryfast", "crf": "20.3", "bf": "0"}
_X264_SEARCH = ["me=dia", "subme=1", "partitions=i8x8", "weightp=0"]  # more would shrink the file, but slowly
_X265 = {"preset": "ultrafast", "crf": "21"}
_VP9 = {"deadline": "realtime", "cpu-used": "8", "crf": "28", "b": "0", "row-mt": "1", "auto-alt-ref": "0"}
_AV1 = {"preset": "10", "crf": "28"}
_LUMA = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # red's and blue's shares in BT.709 and BT.2020
_LEAST_HEVC_SIDE = 32
_HIGHEST_RATE = 240  # that the encoders are told; the timestamps stay as they are

type Planes = list[np.ndarray]  # luma and two of chroma, upright


@dataclass(frozen=True)
class Coding:
    """How a video's frames are held while they are redacted: as its own YUV, so that no colour is converted."""

    format: str
    bits: int
    full_range: bool
    matrix: int

    @classmethod
    def of(cls, frame: av.VideoFrame) -> Self:
        """At an odd size, halved chroma would not lie under its luma once the frame is turned."""
        canvas = Canvas.of(frame)
        chroma = "444" if frame.width % 2 or frame.height % 2 else "420"
        return cls(_format(chroma, canvas.bits), canvas.bits, canvas.full_range, canvas.matrix)

    @property
    def black(self) -> list[int]:
        return [level << (self.bits - 8) for level in (0 if self.full_range else 16, 128, 128)]

    def from_rgb(self, pixels: np.ndarray) -> Planes:
        """Of 8-bit pixels, with the chroma at full size."""
        red, blue = _LUMA.get(self.matrix, (0.299, 0.114))
        luma = np.array([red, 1 - red - blue, blue])
        mix = np.array([luma, (np.eye(3)[2] - luma) / (2 - 2 * blue), (np.eye(3)[0] - luma) / (2 - 2 * red)])
        spans = np.array([255] * 3 if self.full_range else [219, 224, 224]) * 2 ** (self.bits - 8)
        levels = (pixels / 255 @ mix.T * spans + self.black).round().clip(0, 2**self.bits - 1)
        return list(np.moveaxis(levels, 2, 0).astype(np.uint16 if self.bits > 8 else np.uint8, order="C"))

    def planes(self, video: Video, frame: av.VideoFrame) -> Planes:
        """Read only, since the decoder predicts later frames from them."""
        if frame.format.name.replace("yuvj", "yuv") != self.format:
            frame = converter().reformat(
                frame, format=self.format, dst_color_range="JPEG" if self.full_range else "MPEG", threads=1
            )
        return [video.upright(plane) for plane in self.arrays(frame)]

    def arrays(self, frame: av.VideoFrame) -> Planes:
        kind = np.uint16 if self.bits > 8 else np.uint8
        return [
            np.frombuffer(plane, kind).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
        ]


def _format(chroma: str, bits: int) -> str:
    return f"yuv{chroma}p{'10le' if bits > 8 else ''}"


def write_segment(
    path: Path,
    video: Video,
    frames: Iterable[Timed],
    change: Callable[[float, av.VideoFrame, Planes, Coding], None],
) -> None:
    """`change` is given each frame's time, the frame, and a copy of its planes to alter."""
    window, coding = shown_window(video), None
    with _writing(path, video, "nut") as container:
        stream = _add_stream(container, video, window)
        size = stream.codec_context.width, stream.codec_context.height
        for seconds, frame in frames:
            if coding is None:
                coding = Coding.of(frame)
                whole = av.VideoFrame(*video.size, coding.format)
            whole.make_writable()  # the encoder is done with it, as a rule, and new memory is slow
            for plane, source in zip(
                planes := coding.arrays(whole), coding.planes(video, frame), strict=True
            ):
                plane[:] = source
            change(seconds, frame, planes, coding)
            new = whole if size == window[2:] == video.size else _evened(planes, coding, window, size)
            new.pts, new.time_base = round(seconds / float(video.time_base)), video.time_base
            container.mux(stream.encode(new))
        if coding is None:
            raise InputError(f"A part of {video.path} could not be decoded. Replace or remove it.")
        container.mux(stream.encode())


def shown_window(video: Video) -> tuple[int, ...]:
    """Left, top, width and height of what players show of an upright frame."""
    top, bottom, left, right = video.crop
    margins = np.roll(
        [top, left, bottom, right] if video.mirrored else [top, right, bottom, left], -video.turns
    )
    top, right, bottom, left = margins.tolist()
    return left, top, video.size[0] - left - right, video.size[1] - top - bottom


def _evened(planes: Planes, coding: Coding, window: tuple[int, ...], size: tuple[int, int]) -> av.VideoFrame:
    """The window in 4:2:0, which all players take. An odd side gains a copy of its last line."""
    left, top, width, height = window
    new = av.VideoFrame(*size, _format("420", coding.bits))
    for target, plane in zip(coding.arrays(new), planes, strict=True):
        if plane.shape != planes[0].shape:
            plane = plane.repeat(2, 0).repeat(2, 1)
        shown = plane[top : top + height, left : left + width]
        even = np.pad(shown, ((0, height % 2), (0, width % 2)), "edge")
        target[:] = cv2.resize(even, target.shape[::-1], interpolation=cv2.INTER_AREA)
    return new


@contextmanager
def _writing(path: Path, video: Video, container: str, **options: str) -> Iterator[Any]:
    try:
        with av.open(
            path.absolute(), "w", container, container_options={"fflags": "+bitexact", **options}
        ) as out:
            yield out
    except av.FFmpegError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise InputError(
            f"{video.path} cannot be encoded anew ({error.strerror or first_line(error)}). Convert it to an MP4 "
            "with H.264 and AAC."
        ) from error


def _container(video: Video) -> str:
    """That of its suffix, whatever it came in. Only the MP4 muxer writes the boxes that 360° players read."""
    name = VIDEO_CONTAINERS.get(video.path.suffix.lower(), "mp4")
    return "mp4" if name in ("mov", "3gp", "3g2") and (video.display.sphere or video.display.stereo) else name


def _encoder(video: Video, shortest_side: int) -> tuple[str, dict[str, str]]:
    kind, deep, display = _container(video), video.canvas.bits > 8, video.display
    if kind == "webm" and deep:  # PyAV's VP9 has only 8 bits
        os.environ.setdefault("SVT_LOG", "1")  # or it prints its settings
        return "libsvtav1", _AV1
    if kind == "webm":
        return "libvpx-vp9", _VP9
    if deep and kind not in ("avi", "3gp", "3g2") and shortest_side >= _LEAST_HEVC_SIDE:
        settings = ["bframes=0", "log-level=none", "info=0", *display.hdr10]
        return "libx265", _X265 | {"x265-params": ":".join(settings)}
    # From these containers, players take the frame rate and the stereo layout out of the stream itself.
    stated = ["force-cfr=1", *display.frame_packing] if kind in ("avi", "mpegts") else []
    return "libx264", _X264 | {"x264-params": ":".join([*_X264_SEARCH, *stated])}


def _add_stream(container: Any, video: Video, window: tuple[int, ...]) -> Any:
    width, height = (side + side % 2 for side in window[2:])
    encoder, options = _encoder(video, min(width, height))
    stream = container.add_stream(encoder, _rate(video), options)
    context = stream.codec_context
    context.width, context.height, context.pix_fmt = width, height, _format("420", video.canvas.bits)
    stream.time_base = context.time_base = video.time_base
    context.thread_type, context.thread_count = "FRAME", 0
    _describe(stream, video)
    if encoder == "libsvtav1":
        context.open()
        _leave_real_time()
    return stream


def _rate(video: Video) -> Fraction | int:
    return min((1 / (video.step * video.time_base)).limit_denominator(1001) or 1, _HIGHEST_RATE)


def _leave_real_time() -> None:
    """Run by root on Linux, SVT-AV1 gives its threads and its caller a priority that starves every other process."""
    for thread in (int(path.name) for path in Path("/proc/self/task").glob("*")):
        with suppress(ProcessLookupError):
            if os.sched_getscheduler(thread) == os.SCHED_FIFO:
                os.sched_setscheduler(thread, os.SCHED_OTHER, os.sched_param(0))


def _describe(stream: Any, video: Video) -> None:
    context, canvas = stream.codec_context, video.canvas
    context.color_range = FULL_RANGE if canvas.full_range else LIMITED_RANGE
    context.colorspace, context.color_primaries, context.color_trc = (
        canvas.matrix,
        canvas.primaries,
        canvas.transfer,
    )
    context.sample_aspect_ratio = video.pixel_aspect


def join_segments(path: Path, segments: Sequence[Path], video: Video, keep_audio: bool) -> None:
    kind, timing = _container(video), video.timing
    options = {"strict": "unofficial"} if video.display.sphere or video.display.stereo else {}
    if kind == "mpegts":
        # Blu-ray's variant has no place for AAC. The delay, in microseconds, gives decoders time to fill.
        options = {"mpegts_m2ts_mode": "0", "max_delay": "700000"}
    delay = 0.0 if kind == "avi" else timing.delay
    with ExitStack() as stack, _writing(path, video, kind, **options) as out:
        pictures = _add_copy(out, segments[0], video.display)
        pictures.time_base = _avi_tick(video) if kind == "avi" else video.time_base
        if pictures.codec_context.name == "hevc" and kind in ("mp4", "mov"):
            pictures.codec_context.codec_tag = "hvc1"  # Apple's players know no other
        _describe(pictures, video)
        sounds = add_sound(out, video, timing.origin + timing.delay - delay, stack) if keep_audio else []
        if kind == "mpegts":
            out.metadata.update(service_name="", service_provider="")
        for stream in out.streams:
            stream.metadata.clear()
        frames = _packets(segments, pictures, video, round(delay / float(video.time_base)))
        _interleave(out, frames, *sounds)


def write_lossless(path: Path, video: Video, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """RGB frames with their times, in place of the video's own, as FFV1 in Matroska. Its sound is kept."""
    deep = video.canvas.bits > 8

    def packets() -> Iterator[Any]:
        for seconds, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, "rgb48le" if deep else "rgb24")
            frame.pts, frame.time_base = round(seconds / float(video.time_base)), video.time_base
            yield from stream.encode(frame)
        yield from stream.encode()

    with ExitStack() as stack, _writing(path, video, "matroska") as out:
        stream = out.add_stream("ffv1", _rate(video))
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = *video.size, "gbrp16le" if deep else "bgr0"
        stream.time_base = context.time_base = video.time_base
        context.thread_type, context.thread_count = "SLICE", 0
        _describe(stream, video)
        context.colorspace, context.color_range = 0, FULL_RANGE
        _interleave(out, packets(), *add_sound(out, video, video.timing.origin + video.timing.delay, stack))


def _interleave(out: Any, *streams: Iterable[Any]) -> None:
    for packet in heapq.merge(*streams, key=lambda one: one.pts * float(one.time_base)):
        out.mux(packet)


def _add_copy(out: Any, segment: Path, display: Display) -> Any:
    with av.open(segment.absolute()) as first:
        stream = first.streams.video[0]
        if display == Display():
            return out.add_stream_from_template(stream, opaque=True)
        with av.open(
            io.BytesIO(display.template(stream, next(first.demux(stream)))), "r", "matroska"
        ) as described:
            return out.add_stream_from_template(described.streams.video[0], opaque=True)


def _avi_tick(video: Video) -> Fraction:
    """AVI has one frame rate, and holds a frame for a whole number of ticks."""
    stamps = video.timing.stamps - video.start
    ends = np.append(stamps, stamps[-1] + video.last_step)
    exact = int(np.gcd.reduce(ends)) * video.time_base
    mean = Fraction(int(stamps[-1]), len(stamps) - 1) if len(stamps) > 1 else Fraction(video.step)
    if exact < Fraction(1, 240) and np.abs(ends - np.arange(len(ends)) * float(mean)).max() < mean / 8:
        return (mean * video.time_base).limit_denominator(30000)  # an even rate, on a clock that rounds it
    return max(exact, Fraction(1, 1000))


def _packets(segments: Sequence[Path], stream: Any, video: Video, delay: int) -> Iterator[Any]:
    """Each lasts until the next."""
    previous: Any = None
    for segment in segments:
        with av.open(segment.absolute()) as container:
            for packet in filter(lambda packet: packet.size, container.demux()):
                packet.rescale_ts(av.AVRational(video.time_base))
                packet.pts = packet.dts = packet.pts + delay
                packet.stream = stream
                if previous is not None:
                    previous.duration = packet.pts - previous.pts
                    yield previous
                previous = packet
    previous.duration = video.last_step
    yield previous
