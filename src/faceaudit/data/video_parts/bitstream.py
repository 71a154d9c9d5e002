"""What the packets of a picture stream hold beside their frames. Cameras put captions and positions there."""

import re
from collections.abc import Iterator

from faceaudit.data.video_parts.source import Part, is_padding

USER_DATA, SECOND_VIEW = "data inside the picture stream", "a second view inside the picture stream"
# Codecs with no place for user data, each with the most bytes of setup that it has use for.
_PLAIN = {
    "vp8": 0, "vp9": 12, "h263": 0, "flv1": 0, "msmpeg4v2": 0, "msmpeg4v3": 0, "wmv2": 4, "prores": 4, "dnxhd": 0,
    "ffv1": 512, "huffyuv": 512, "ffvhuff": 512, "utvideo": 16, "rawvideo": 9, "mjpeg": 64, "png": 0,
}  # fmt: skip
_MPEG = ("mpeg1video", "mpeg2video", "mpeg4")
_START = b"\0\0\1"
_UNIT_END = re.compile(rb"\0\0[\0\1]")  # whatever length is stated
# Kinds of NAL unit: slices and parameter sets; and those of a few bytes, which only filler may follow.
_CODED = {"h264": {1, 2, 3, 4, 5, 7, 8}, "hevc": {*range(10), *range(16, 22), 32, 33, 34, 62}}
_MARKS = {"h264": {9, 10, 11, 12, 14}, "hevc": {35, 36, 37, 38}}
# SEI messages of timing, stereo, projection, colour and checksums, each with the most bytes that it has use for.
_SEI_SETTINGS = {
    0: 32, 1: 32, 2: 24, 6: 4, 45: 16, 47: 8, 129: 8, 132: 49, 136: 24, 137: 24, 144: 4, 147: 1, 148: 8, 150: 20,
    151: 1, 154: 13,
}  # fmt: skip
_REGISTERED, _UNREGISTERED = 4, 5
_HDR10_PLUS = re.compile(rb"\xb5\0\x3c\0\x01\x04.{0,96}", re.DOTALL)
_X264_BANNER = re.compile(
    rb".{16}x26[45] [ -~]{0,120}? - H\.26[45]/[\w -]+ codec - Copy\w+ [\d-]+(?: \(c\) Multicoreware, Inc)?"
    rb" - https?://(?:www\.videolan\.org/x264\.html|x265\.org) - options: (?P<options>[ -~]*)\0?",
    re.DOTALL,
)
# Its options are in lower case, but for the letters of a mastering display's primaries.
_OPTIONS = re.compile(rb"(?:[^A-Z@]|(?:[GBRL]|WP)\()*+")
# In an esds box, one more descriptor follows it.
_MPEG_BANNER = re.compile(rb"(?:Lavc[\d.]+|XviD\d+|DivX\d+(?:b|Build)\d+p?)\0*(?:\x06\x80*\x01\x02)?")


class Bitstream:
    def __init__(self, codec: str, setup: bytes) -> None:
        self._codec = codec
        # The bytes that give a NAL unit's length. With none, start codes part them.
        at = 4 if codec == "h264" else 21
        self._counted = setup[at] % 4 + 1 if setup[:1] == b"\1" and len(setup) > at else 0

    def setup_parts(self, setup: bytes) -> Iterator[Part]:
        if self._codec in _CODED:
            units = _record_units(setup, self._codec) if setup[:1] == b"\1" else _delimited(setup)
            yield from self._unit_parts(units)
        elif self._codec == "av1":
            yield from _av1_parts(setup[4 * (setup[:1] == b"\x81") :])
        elif self._codec in _MPEG:
            yield from self.packet_parts(setup)
            yield Part(USER_DATA, setup[256:])
        else:
            yield Part(USER_DATA, setup[_PLAIN.get(self._codec, 0) :])

    def packet_parts(self, packet: bytes) -> Iterator[Part]:
        if self._codec in _CODED:
            yield from self._unit_parts(
                _counted(packet, self._counted) if self._counted else _delimited(packet)
            )
        elif self._codec == "av1":
            yield from _av1_parts(packet)
        elif self._codec in _MPEG:
            texts = (rest.partition(_START)[0] for rest in packet.split(_START + b"\xb2")[1:])
            yield from (Part(USER_DATA, text) for text in texts if not _MPEG_BANNER.fullmatch(text))
        elif self._codec not in _PLAIN:
            yield Part(f"the inside of a {self._codec} stream", b"?")

    def _unit_parts(self, units: Iterator[bytes]) -> Iterator[Part]:
        hevc = self._codec == "hevc"
        for unit in filter(None, units):
            kind, body = (unit[0] >> 1, unit[2:]) if hevc else (unit[0] & 0x9F, unit[1:])
            if kind in ((39, 40) if hevc else (6,)):
                yield from _sei_parts(body.replace(b"\0\0\3", b"\0\0"))
            elif kind in _MARKS[self._codec]:
                yield Part(USER_DATA, body[3:].rstrip(b"\0").removesuffix(b"\x80"))
            elif kind in _CODED[self._codec] and hevc and int.from_bytes(unit[:2]) & 0x1F8:  # its layer
                yield Part(SECOND_VIEW, b"?")
            elif kind not in _CODED[self._codec]:
                yield Part(SECOND_VIEW if not hevc and kind in (20, 21) else USER_DATA, unit)
            elif end := _UNIT_END.search(body):
                yield from self._unit_parts(_delimited(body[end.start() :]))


def _delimited(data: bytes) -> Iterator[bytes]:
    before, *units = data.split(_START)
    yield from [] if is_padding(before) else [b"\xff" + before]  # as a unit of no known kind
    yield from units


def _counted(data: bytes, width: int) -> Iterator[bytes]:
    at = 0
    while (
        at + width < len(data)
        and 0 < (size := int.from_bytes(data[at : at + width])) <= len(data) - at - width
    ):
        at += width + size
        yield data[at - size : at]
    yield from _delimited(data[at:])


def _record_units(record: bytes, codec: str) -> Iterator[bytes]:
    """Those of an avcC or hvcC box, which are in lists (ISO/IEC 14496-15)."""
    hevc = codec == "hevc"
    at = 23 if hevc else 5
    for number in range(int.from_bytes(record[22:23]) if hevc else 2):
        count = int.from_bytes(record[at + hevc : at + 1 + 2 * hevc])
        at += 1 + 2 * hevc
        for _ in range(count if hevc or number else count % 32):
            if at >= len(record):
                return
            size = int.from_bytes(record[at : at + 2])
            at += 2 + size
            yield record[at - size : at]
    yield from _delimited(record[at + 4 * (not hevc) :])  # High profiles add their chroma and depth


def _sei_parts(data: bytes) -> Iterator[Part]:
    data, at = data.rstrip(b"\0").removesuffix(b"\x80"), 0
    header = re.compile(rb"(\xff*+.)(\xff*+.)", re.DOTALL)
    while found := header.match(data, at):
        kind, at = sum(found[1]), found.end() + sum(found[2])
        body = data[found.end() : at]
        banner = kind == _UNREGISTERED and _X264_BANNER.fullmatch(body)
        if not (
            len(body) <= _SEI_SETTINGS.get(kind, 0)
            or (banner and _OPTIONS.fullmatch(banner["options"]))
            or (kind == _REGISTERED and _HDR10_PLUS.fullmatch(body))
        ):
            yield Part(USER_DATA, body)


def _av1_parts(data: bytes) -> Iterator[Part]:
    at = 0
    while at < len(data):
        kind, sized = data[at] >> 3, data[at] & 2
        at += 1 + (data[at] >> 2 & 1)
        size = len(data)
        if sized and (digits := re.match(rb"[\x80-\xff]{0,7}[\0-\x7f]", data[at : at + 8])):
            size = sum(digit % 128 << 7 * place for place, digit in enumerate(digits[0]))
            at += digits.end()
        if kind not in (1, 3, 4, 6, 7):  # a sequence's header, and frames
            body = data[at : at + size]
            # Metadata of types 1 and 2 is HDR's, and of type 5 a timecode.
            setting = (body[:1] in (b"\1", b"\2", b"\5") and size <= 26) or _HDR10_PLUS.fullmatch(body[1:])
            if not (kind == 5 and setting):
                yield Part(USER_DATA, body.removesuffix(b"\x80"))
        at += size
