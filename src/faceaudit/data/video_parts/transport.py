"""The parts of an MPEG transport stream (ISO/IEC 13818-1), in packets of 188 bytes or of 192 as in M2TS."""

from collections import defaultdict
from collections.abc import Iterator

from faceaudit.data.video_parts.source import PIECE, Demuxed, Part, Source, is_padding

_PACKET, _SYNC, _NULL = 188, 0x47, 0x1FFF
_PAT, _PMT, _SDT = 0x00, 0x02, 0x42
_SERVICE = 0x48
# Descriptors of codecs, rates and languages, each with the most bytes that it has use for.
_SETTINGS = {
    0x02: 3, 0x03: 1, 0x05: 8, 0x06: 1, 0x0A: 8, 0x0E: 3, 0x28: 4, 0x2A: 15, 0x38: 15, 0x52: 1, 0x6A: 5, 0x7A: 8,
    0x7F: 2, 0x81: 8, 0x88: 4, 0xB0: 8,
}  # fmt: skip
_MOST_KEPT = 16 * PIECE  # of the tables and other packets that are no stream's


def transport_parts(source: Source, demuxed: Demuxed) -> Iterator[Part]:
    stride = _PACKET if source.read(0, 3 * _PACKET)[::_PACKET] == b"GGG" else _PACKET + 4
    units: dict[int, bytearray] = defaultdict(bytearray)
    carried = at = 0
    for packet in _packets(source, stride):
        at += stride
        pid, begins, body = int.from_bytes(packet[1:3]) & _NULL, packet[1] & 0x40, packet[4:]
        if packet[3] & 0x20:
            adaptation, body = body[1 : 1 + body[0]], body[1 + body[0] :]
            clocks = 6 * (int.from_bytes(adaptation[:1]) & 0x18).bit_count()
            yield from _unknown("adaptation field", adaptation[1 + clocks :])
        if pid == _NULL or not packet[3] & 0x10:
            yield from _unknown("padding", body)
        elif pid == demuxed.shown:
            if begins and len(body) >= 9:
                yield from _unknown("PES header", body[9 + 5 * (body[7] >> 6).bit_count() : 9 + body[8]])
                body = body[9 + body[8] :]
            carried += len(body)
        elif pid not in demuxed.streams:
            if begins and pid in units:
                yield from _table(pid, bytes(units.pop(pid)))
            units[pid] += body
            if len(units[pid]) * len(units) > _MOST_KEPT:
                yield from _unknown(f"PID {pid}", bytes(units.pop(pid)))
    for pid, unit in units.items():
        yield from _table(pid, bytes(unit))
    yield from source.unknown("MPEG-TS bytes outside any packet", at, source.size)
    if carried > demuxed.shown_bytes:
        yield Part("MPEG-TS data that no frame uses", b"?")


def _packets(source: Source, stride: int) -> Iterator[bytes]:
    """Up to the first that is out of step."""
    step = PIECE // stride * stride
    for at in range(0, source.size, step):
        piece = source.read(at, at + step)
        for end in range(stride, len(piece) + 1, stride):
            if piece[end - _PACKET] != _SYNC:
                return
            yield piece[end - _PACKET : end]


def _unknown(name: str, data: bytes) -> Iterator[Part]:
    if not is_padding(data):
        yield Part(f"MPEG-TS {name}", data)


def _length(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 2]) & 0xFFF


def _table(pid: int, unit: bytes) -> Iterator[Part]:
    """The one section that starts a unit, if it lists programs, streams or services."""
    end = 4 + _length(unit, 2)
    if (
        not 13 <= end <= len(unit)
        or unit[0]
        or unit[1] not in (_PAT, _PMT, _SDT)
        or (unit[1] == _PAT and pid)
    ):
        yield from _unknown(f"PID {pid}", unit)
        return
    yield from _unknown(f"PID {pid}", unit[end:])
    body = unit[9 : end - 4]
    if unit[1] == _PAT:
        yield from _unknown("list of programs", body[8:])  # a program, and the network's table
        return
    at = 4 + _length(body, 2) if unit[1] == _PMT else 3
    yield from _descriptors(body[4:at])
    while at < len(body):
        size = _length(body, at + 3)
        at += 5 + size
        yield from _descriptors(body[at - size : at])


def _descriptors(data: bytes) -> Iterator[Part]:
    at = 0
    while at + 2 <= len(data):
        kind, body = data[at], data[at + 2 : at + 2 + data[at + 1]]
        at += 2 + data[at + 1]
        if kind == _SERVICE and len(body) > 2:
            yield Part("service_provider", body[2 : 2 + body[1]].decode(errors="replace"))
            yield Part("service_name", body[3 + body[1] :].decode(errors="replace"))
        elif len(body) > _SETTINGS.get(kind, 0):
            yield Part(f"MPEG-TS descriptor {kind}", body)
