"""When each frame of a video shows, and for how long."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer

from faceaudit.data.video_packets import BROADCAST, Survey, as_fraction

_MP4, _MATROSKA = "mov,mp4,m4a,3gp,3g2,mj2", "matroska,webm"
_PARITIES = {2: "tff", 3: "bff", 4: "tff", 5: "bff"}  # by FFmpeg's field order
_HELD = 0.5  # seconds by which a file outlasts its frames, if the last one is held
_LONGEST_LEAD = 60  # seconds of sound before the first frame; more is another clock


@dataclass(frozen=True, eq=False)
class Timing:
    """The timestamps of an interlaced video are twice its file's, so that each field has one."""

    time_base: Fraction
    stamps: np.ndarray  # of every frame, rising
    step: int
    last_step: int
    keys: np.ndarray  # the later keyframes that can be sought
    by_order: bool  # it has no sound times of presentation, as AVI has none
    parity: str  # of an interlaced video: `auto` where its frames say which field is first, or `tff` or `bff`
    delay: float  # seconds for which it plays before its first frame
    origin: float  # the second on the sound's clock at which it starts to play
    jumps: list[float]

    @classmethod
    def of(cls, container: InputContainer, stream: av.VideoStream, found: Survey, field_order: int) -> Self:
        name, tick = container.format.name, as_fraction(stream.time_base)
        opening = [frame.pts for frame in found.opening if frame.pts is not None]
        by_order = name == "avi" or len(opening) < len(found.opening) or opening != sorted(opening)
        woven = any(frame.interlaced_frame for frame in (*found.opening, *found.samples))
        parity = "auto" if woven else _PARITIES.get(field_order, "")
        usual = max(1, round(1 / (as_fraction(stream.guessed_rate or 25) * tick)))
        stamps = _in_order(found, usual) if by_order else np.sort(found.shown)
        if not by_order:
            stamps = stamps[stamps >= opening[0]]
        if woven and not by_order:
            stamps = _first_fields(stamps, opening)
        counted = np.arange(len(stamps))
        stamps = np.maximum.accumulate(stamps - counted) + counted
        step = int(np.median(np.diff(stamps))) if len(stamps) > 1 else usual
        last = step if by_order or found.last[0] > stamps[-1] else found.last[1] or step
        stated = round(_stated_end(container, stream) / tick) - int(stamps[-1])
        if (stated - last) * tick > _HELD:
            last = stated
        seekable = not by_order and not found.jumps and name in (_MP4, _MATROSKA, "mpegts", "mxf")
        keys = np.array([key for key in found.keys if seekable and key > stamps[0]], np.int64)
        start = float(stamps[0] * tick)
        origin = _origin(container, start)
        delay = 0.0 if name == "avi" else start - origin
        if parity:
            stamps = np.column_stack([2 * stamps, stamps + np.append(stamps[1:], stamps[-1] + last)]).ravel()
            tick, keys = tick / 2, 2 * keys
        return cls(tick, stamps, step, last, np.sort(keys), by_order, parity, delay, origin, found.jumps)

    @property
    def fields(self) -> int:
        return 2 if self.parity else 1

    def stamp(self, own: int | None, last: int | None) -> int:
        """Of a frame whose file says `own`, after the frame at `last`."""
        if last is None:
            return int(self.stamps[0]) if own is None else own * self.fields
        if own is None:
            return last + self.step * self.fields
        return max(own * self.fields, (self.second_field(last) if self.parity else last) + 1)

    def second_field(self, first: int) -> int:
        place = np.searchsorted(self.stamps, first)
        known = place + 1 < len(self.stamps) and self.stamps[place] == first
        return int(self.stamps[place + 1]) if known else first + self.step

    def key_before(self, stamp: float) -> int | None:
        """In the file's own time, the keyframe from which that frame is decoded. None is the first."""
        place = np.searchsorted(self.keys, stamp, "right")
        return int(self.keys[place - 1]) // self.fields if place else None


def _in_order(found: Survey, usual: int) -> np.ndarray:
    """A frame takes the time of the packet that brings it out of the decoder, and the last few follow evenly."""
    stamps = np.array(found.decoded, np.int64)
    step = max(1, int(np.median(np.diff(stamps)))) if len(stamps) > 1 else usual
    first = found.opening[0].dts
    stamps = stamps[stamps >= first] if first is not None else stamps[:1] if len(stamps) else np.zeros(1, int)
    return np.append(stamps, stamps[-1] + step * np.arange(1, found.count - len(stamps) + 1))


def _first_fields(stamps: np.ndarray, opening: list[int]) -> np.ndarray:
    """Camcorders give each field a packet, and two of those make one frame."""
    if np.isin(stamps[stamps <= opening[-1]], opening).all():
        return stamps
    least = 0.75 * min(b - a for a, b in pairwise(opening))
    kept = [stamps[0]]
    for stamp in stamps[1:]:
        if stamp - kept[-1] >= least:
            kept.append(stamp)
    return np.array(kept)


def _origin(container: InputContainer, start: float) -> float:
    """MP4, Matroska and AVI play from zero, and the rest from whatever comes first."""
    if container.format.name in (_MP4, _MATROSKA, "avi"):
        return min(start, 0.0)
    sounds = (
        one.start_time * float(one.time_base) for one in container.streams.audio if one.start_time is not None
    )
    return min([start, *(seconds for seconds in sounds if start - seconds < _LONGEST_LEAD)])


def _stated_end(container: InputContainer, stream: av.VideoStream) -> float:
    """In seconds, or 0. The sound may outlast the pictures."""
    if container.format.name == "avi":  # FFmpeg shortens the duration of a file that is cut short
        return stream.frames * float(stream.time_base) if _avi_size(container) else 0.0
    if container.format.name in BROADCAST or container.duration_estimation_method != "stream":
        return 0.0
    start = container.start_time if container.format.name == _MP4 else 0
    return ((start or 0) + (container.duration or 0)) / av.time_base


def is_cut_short(container: InputContainer, stream: av.VideoStream, found: Survey, timing: Timing) -> bool:
    """Whether the packets end well before the file says, so that a last frame is not held but lost ones missing."""
    if container.format.name == _MP4:
        return found.read < sum(entry.size > 0 for entry in stream.index_entries)
    stated = _stated_end(container, stream)
    start, last = (float(stamp * timing.time_base) for stamp in timing.stamps[[0, -1]])
    enough = stated - 0.1 * (stated - start) - 1
    if last + found.last[1] * float(stream.time_base) >= enough:
        return False
    if container.format.name == "avi" and _avi_size(container) == container.size:
        return False  # it holds a frame by empty chunks, which give no packets
    container.seek(int(last / stream.time_base), stream=stream)
    timed = (packet for packet in container.demux() if packet.pts is not None)
    return all((packet.pts + (packet.duration or 0)) * float(packet.time_base) < enough for packet in timed)


def _avi_size(container: InputContainer) -> int | None:
    """The bytes that its header counts, unless it was written to a pipe."""
    with Path(container.name).open("rb") as file:
        size = int.from_bytes(file.read(8)[4:], "little")
    return size + 8 if 0 < size < 2**32 - 1 else None
