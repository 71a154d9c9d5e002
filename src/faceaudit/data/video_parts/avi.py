"""The parts of an AVI file, with the OpenDML extensions."""

import re
from collections.abc import Iterator

from faceaudit.data.video_parts.source import SETUP, XMP, Demuxed, Part, Source, label

_PARENTS = re.compile(rb"RIFF....AVI[ X]|LIST....(?:hdrl|strl|odml|INFO|movi|rec )", re.DOTALL)
# Each with the most bytes that it has use for.
_SETTINGS = {b"avih": 56, b"strh": 64, b"vprp": 100, b"dmlh": 4}
_TEXTS = {
    b"IART": "artist", b"IENG": "author", b"ITCH": "author", b"INAM": "title", b"ICMT": "comment", b"ISBJ": "subject",
    b"IKEY": "keywords", b"ICOP": "copyright", b"ISFT": "encoder", b"ICRD": "date", b"IDIT": "date",
    b"ILNG": "language", b"ISMP": "timecode", b"strn": "handler",
}  # fmt: skip
# Writers keep room for the indexes of a large file, and fill in their headers.
_RESERVED = re.compile(rb"\x04\0{7}\d\d(?:d[bc]|wb|sb)|odmldmlh\xf8\0\0\0|")
_BITMAP_HEADER = 40


def avi_parts(source: Source, demuxed: Demuxed) -> Iterator[Part]:
    """A list holds nothing but chunks, so one flat walk meets them all."""
    at = chunks = streams = 0
    content = b""
    while len(header := source.read(at, at + 20)) >= 8:
        if _PARENTS.match(header):
            at += 12
            continue
        kind, size = header[:4], int.from_bytes(header[4:8], "little")
        start, end = at + 8, at + 8 + size
        if end > source.size or not re.fullmatch(rb"[ -~]{4}", kind):
            break
        name, chunks = f"AVI chunk {label(kind)}", chunks + 1
        if kind == b"strh":
            streams, content = streams + 1, header[8:12]
        if kind[:2].isdigit() and kind[2:] != b"ix":
            if not (demuxed.starts_within(at, end) or (kind[2:] == b"wb" and demuxed.has_sound)):
                yield from source.unknown("AVI chunk that is not played", start, end)
        elif kind == b"strf":
            if not (content == b"auds" and demuxed.has_sound):  # which bars a pass as a whole
                yield from source.whole(SETUP, start + _BITMAP_HEADER, end)
        elif kind in _TEXTS:
            yield from source.text(_TEXTS[kind], start, end)
        elif kind == b"_PMX":
            yield from source.whole(XMP, start, end)
        else:
            yield from source.unknown(name, start + _needed(kind, header[8:], chunks), end)
        at = end + size % 2
    yield from source.unknown("AVI bytes outside any chunk", at, source.size)
    if streams > len(demuxed.streams):
        yield Part("AVI stream that is not played", b"?")


def _needed(kind: bytes, head: bytes, chunks: int) -> int:
    """How many bytes of a chunk are structure. An index has a row for each of the `chunks` before it, at most."""
    rows = int.from_bytes(head[4:8], "little")
    if kind == b"idx1":
        return 16 * chunks
    if kind == b"indx":
        return 24 + 16 * min(rows, 4096)
    if re.fullmatch(rb"ix\d\d|\d\dix", kind):
        return 24 + 8 * min(rows, chunks)
    if kind == b"JUNK" and (reserved := _RESERVED.match(head)):
        return reserved.end()
    return _SETTINGS.get(kind, 0)
