"""Keeping a video's sound: copied where that is safe, and else encoded anew from what a player plays."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction
from itertools import chain, groupby
from typing import Any

import av
import numpy as np
from av.stream import Disposition

from faceaudit.data.video import Video, opened_video
from faceaudit.data.video_packets import continuous
from faceaudit.errors import InputError

_PCM = ("pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be", "pcm_u8", "pcm_alaw", "pcm_mulaw")
# By container, the codecs that players take from it. The first is for all other sound, and for Vorbis,
# whose header holds tags.
_CODECS = {
    "mp4": ("aac", "mp3", "ac3", "eac3", "alac", "flac", "opus"),
    "mov": ("aac", "mp3", "ac3", "eac3", "alac", *_PCM),
    "3gp": ("aac", "amr_nb", "amr_wb"),
    "3g2": ("aac", "amr_nb", "amr_wb"),
    "matroska": ("aac", "mp2", "mp3", "ac3", "eac3", "dts", "truehd", "alac", "flac", "opus", *_PCM),
    "webm": ("opus",),
    "avi": ("pcm_s16le", "pcm_u8", "pcm_alaw", "pcm_mulaw"),  # copies of the others lose their timing
    "mpegts": ("aac", "mp2", "mp3", "ac3", "eac3", "dts"),
}
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}
_PRIMING = 0.05  # seconds that an encoder adds and a player skips
_SLACK = 0.01  # seconds by which timestamps are rounded


def add_sound(out: Any, video: Video, origin: float, stack: ExitStack) -> list[Iterator[av.Packet]]:
    """Adds each stream of sound, and gives its packets. `origin` is the second of theirs at which `out` starts."""
    with opened_video(video.path) as source:
        streams = [
            one.index for one in source.streams.audio if one.codec_context and one.codec_context.channels
        ]
        if source.streams.audio and not streams:
            raise InputError(f"The sound of {video.path} cannot be read. Redact it without --keep-audio.")
    return [_add(out, video, index, origin, stack) for index in streams]


def _add(out: Any, video: Video, index: int, origin: float, stack: ExitStack) -> Iterator[av.Packet]:
    source = stack.enter_context(opened_video(video.path))
    stream: Any = source.streams[index]
    packets = continuous(source, stream, list(video.timing.jumps))
    context, codecs = stream.codec_context, _CODECS[out.format.name]
    untimed = out.format.name == "avi"  # its sound starts at once, and has no gaps
    if (
        context.codec.canonical_name in codecs
        and (not untimed or source.format.name == "avi")
        and _plays_whole(video, index)
    ):
        new = out.add_stream_from_template(stream, opaque=True)
        packets = _copied(packets, new, round(origin / float(stream.time_base)))
    else:
        new = _add_encoder(out, codecs[0], context)
        packets = _encoded(_samples(packets, context, new.codec_context, origin), new, untimed)
    new.disposition = stream.disposition & Disposition.default
    return packets


def _plays_whole(video: Video, index: int) -> bool:
    """A copy would keep what an edit list has trimmed away, which is often why it was trimmed."""
    with opened_video(video.path) as source:
        stream: Any = source.streams[index]
        tick, rate = float(stream.time_base), stream.codec_context.sample_rate
        hidden, last, jumps = 0.0, None, list[float]()
        for packet in continuous(source, stream, jumps):
            skipped = bytes(8)
            if packet.has_sidedata("skip_samples"):
                skipped = bytes(packet.get_sidedata("skip_samples"))
            hidden += packet.is_discard * (packet.duration or 0) * tick
            if max(hidden, max(struct.unpack_from("<2I", skipped)) / rate) > _PRIMING or jumps:
                return False
            if packet.pts is None or (last is not None and packet.pts <= last):
                return False
            last = packet.pts
    return True


def _copied(packets: Iterable[Any], stream: Any, origin: int) -> Iterator[av.Packet]:
    for packet in packets:
        packet.pts = packet.dts = packet.pts - origin
        packet.stream = stream
        yield packet


def _add_encoder(out: Any, codec: str, source: Any) -> Any:
    encoder = av.Codec("libopus" if codec == "opus" else codec, "w")
    rate = (
        source.sample_rate if source.sample_rate in (encoder.audio_rates or [source.sample_rate]) else 48000
    )
    layout = _LAYOUTS.get(source.channels, "stereo")
    stream = out.add_stream(encoder.name, rate, {"flags": "+bitexact"}, layout=layout)
    stream.codec_context.bit_rate = min(96000, 4 * rate) * stream.codec_context.channels
    stream.codec_context.time_base = Fraction(1, rate)
    return stream


def _samples(
    packets: Iterable[Any], source: Any, target: Any, origin: float
) -> Iterator[tuple[int, np.ndarray]]:
    """Runs of samples, shape (channels, samples), each with the number of its first."""

    def decoded() -> Iterator[av.AudioFrame]:
        for packet in packets:
            with suppress(av.InvalidDataError):  # a player goes on too, and the gap is silent
                yield from source.decode(packet)
        yield from source.decode(None)

    first, rate = 0, target.sample_rate
    for _, run in groupby(decoded(), lambda frame: (frame.format.name, frame.layout.name, frame.sample_rate)):
        resampler = av.AudioResampler("fltp", target.layout, rate)
        for frame in run:
            if frame.pts is not None:
                first = round((frame.pts * float(source.pkt_timebase) - origin) * rate)
            frame.pts = None
            for part in resampler.resample(frame):
                yield first, part.to_ndarray()
                first += part.samples


def _encoded(runs: Iterable[tuple[int, np.ndarray]], stream: Any, from_zero: bool) -> Iterator[av.Packet]:
    """Gaps are filled with silence and overlaps cut, so that the sound stays in step."""
    context, due = stream.codec_context, 0 if from_zero else None
    rate = context.sample_rate
    for first, samples in runs:
        due = max(first, 0) if due is None else due
        gap = first - due if abs(first - due) > _SLACK * rate else 0
        silences = (np.zeros((len(samples), min(rate, gap - done)), "f4") for done in range(0, gap, rate))
        for part in chain(silences, [samples[:, max(-gap, 0) :]]):
            if part.size:
                frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(part), "fltp", context.layout.name)
                frame.sample_rate, frame.time_base, frame.pts = rate, context.time_base, due
                due += part.shape[1]
                yield from stream.encode(frame)
    yield from stream.encode()
