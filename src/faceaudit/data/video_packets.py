"""What a video's packets tell of its timing, with next to nothing decoded."""

import errno
import math
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain, dropwhile
from typing import Any

import av
from av.container import InputContainer

# Streams for broadcast and discs. Their clocks start anywhere, and start again where two recordings were joined.
BROADCAST = ("mpegts", "mpeg")
_LONGEST_GAP = 60  # seconds; past that, the clock has jumped
_OPENING, _SAMPLES = 6, 8


def as_fraction(ratio: Any) -> Fraction:
    return Fraction(ratio.numerator, ratio.denominator)


def continuous(container: InputContainer, stream: Any, jumps: list[float]) -> Iterator[Any]:
    """The stream's packets on a clock that never jumps.

    `jumps` gains the seconds that are added after each. Those already in it keep sound in step with its pictures.
    """
    tick = float(stream.time_base)
    usual = round(1 / (float(getattr(stream, "guessed_rate", 0) or 25) * tick))
    shift, due, end = 0, None, 0
    for packet in container.demux(stream):
        if not packet.size:
            continue
        if packet.dts is None and packet.pts is None:
            packet.dts = (due or 0) - shift
        if packet.dts is not None:
            length = packet.duration or usual
            shown = packet.dts if packet.pts is None else packet.pts
            gap = 0 if due is None else (packet.dts + shift - due) * tick
            if container.format.name in BROADCAST and not -max(0.1, 2 * length * tick) < gap < _LONGEST_GAP:
                shift = round(_nearest((end - shown) * tick, jumps) / tick)
            packet.dts += shift
            packet.pts = None if packet.pts is None else packet.pts + shift
            end = shown + shift + length if due is None else max(end, shown + shift + length)
            due = packet.dts + length
        yield packet


def _nearest(seconds: float, jumps: list[float]) -> float:
    known = min(jumps, key=lambda jump: abs(jump - seconds), default=math.inf)
    if abs(known - seconds) < 0.5:
        return known
    jumps.append(seconds)
    return seconds


def packets_from(container: InputContainer, stream: Any, key: int | None) -> Iterator[av.Packet]:
    """From the keyframe with that timestamp, or from the first."""
    if key is None:
        return dropwhile(lambda packet: not packet.is_keyframe, continuous(container, stream, []))
    for seconds in (0, 2, _LONGEST_GAP, 10**6):  # with no index, a seek may land after the keyframe
        container.seek(key - round(seconds / stream.time_base), stream=stream)
        packets = continuous(container, stream, [])
        first = next((one for one in packets if one.is_keyframe and (one.pts or 0) >= key), None)
        if first and first.pts == key:
            return chain([first], packets)
    raise av.InvalidDataError(errno.EINVAL, "a keyframe cannot be found again")


@dataclass
class Survey:
    """Of the packets that can be shown: from the first keyframe on, and not hidden by an edit list."""

    shown: array[int] = field(default_factory=lambda: array("q"))  # their times of presentation
    decoded: array[int] = field(default_factory=lambda: array("q"))  # and of decoding
    count: int = 0
    read: int = 0  # the others too
    keys: list[int] = field(default_factory=list)
    last: tuple[float, int] = (-math.inf, 0)  # the last one's time and duration
    damaged: bool = False
    jumps: list[float] = field(default_factory=list)
    opening: list[av.VideoFrame] = field(default_factory=list)  # the first few frames
    samples: list[av.VideoFrame] = field(default_factory=list)  # keyframes from all over
    aspects: list[Fraction] = field(default_factory=list)  # of the first frame's pixels, and the samples'


def survey(container: InputContainer, stream: av.VideoStream) -> Survey:
    found, context = Survey(), stream.codec_context
    started, stride, samples = False, 1, []

    def open_with(packet: av.Packet | None) -> None:
        found.opening += context.decode(packet)
        if found.opening and not found.aspects:
            found.aspects.append(as_fraction(context.sample_aspect_ratio or 1))

    for packet in continuous(container, stream, found.jumps):
        found.read += 1
        found.damaged |= packet.is_corrupt
        if not (started := started or packet.is_keyframe):
            continue
        if len(found.opening) < _OPENING:
            open_with(packet)
        if packet.is_discard:
            continue
        found.count += 1
        if packet.dts is not None:
            found.decoded.append(packet.dts)
        if packet.pts is not None:
            found.shown.append(packet.pts)
            found.last = max(found.last, (packet.pts, packet.duration or 0))
        if packet.is_keyframe:
            if len(found.keys) % stride == 0:
                samples.append(packet)
            if len(samples) > _SAMPLES:
                samples, stride = samples[::2], 2 * stride
            found.keys.append(packet.pts or 0)
    if len(found.opening) < _OPENING:
        open_with(None)
    _decode_samples(context, samples[1:], found)
    return found


def _decode_samples(context: Any, packets: Sequence[av.Packet], found: Survey) -> None:
    for packet in packets:
        context.flush_buffers()
        try:
            frames = [*context.decode(packet), *context.decode(None)]
        except av.InvalidDataError:  # it may need the packets around it
            continue
        found.samples += frames[:1]
        found.aspects += [as_fraction(context.sample_aspect_ratio or 1) for _ in frames[:1]]
