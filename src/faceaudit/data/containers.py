"""The blocks that a picture file is made of. Decoders skip those that they do not know, in silence."""

import io
import re
import struct
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faceaudit.data.video_parts.iso_boxes import boxes_in
from faceaudit.data.video_parts.source import Source

# The blocks that a decoder needs, or that hold nothing but settings for it.
_PIXELS = {
    "JPEG": {"image", "APP14"},
    "PNG": {"IHDR", "PLTE", "tRNS", "IDAT", "IEND", "acTL", "fcTL", "fdAT"},
    "WEBP": {"VP8 ", "VP8L", "VP8X", "ALPH", "ANIM", "ANMF"},
    "GIF": {"image"},
    "BOXES": {"ftyp", "jP  ", "jp2h", "jp2c"},
}
_JPEG_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "BOXES": rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1|avi[fs])|\0\0\0\x0cjP  ",  # HEIF, AVIF and JPEG 2000
}


@dataclass(frozen=True)
class FileBlock:
    kind: str  # the format's own name for it, `image`, or `trailer` for bytes that belong to no block
    body: bytes
    holds_pixels: bool = False


def container_of(start: bytes) -> str | None:
    return next((name for name, mark in _SIGNATURES.items() if re.match(mark, start, re.DOTALL)), None)


def blocks(data: bytes) -> list[FileBlock]:
    """Of a format that has no blocks, such as TIFF, there are none."""
    if (container := container_of(data)) is None:
        return []
    return [FileBlock(kind, body, kind in _PIXELS[container]) for kind, body in _WALKERS[container](data)]


def holds_colours(block: FileBlock) -> bool:
    in_jpeg = block.kind == "APP2" and block.body.startswith(b"ICC_")
    return in_jpeg or block.kind in ("iCCP", "cICP", "ICCP")


def with_blocks(data: bytes, wanted: Callable[[FileBlock], bool]) -> bytes:
    """A JPEG, PNG or WebP with its pixels and no other blocks than those wanted. Other files stay as they are."""
    kept = [(block.kind, block.body) for block in blocks(data) if block.holds_pixels or wanted(block)]
    match container_of(data):
        case "JPEG":
            return b"".join(
                body if kind == "image" else struct.pack(">HH", 0xFFE0 + int(kind[3:]), len(body) + 2) + body
                for kind, body in kept
            )
        case "PNG":
            chunks = [kind.encode() + body for kind, body in kept]
            return data[:8] + b"".join(
                struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
                for chunk in chunks
            )
        case "WEBP":
            whole = b"".join(k.encode() + struct.pack("<I", len(b)) + b + bytes(len(b) % 2) for k, b in kept)
            return b"RIFF" + struct.pack("<I", len(whole) + 4) + b"WEBP" + whole
    return data


def boxes(data: bytes) -> Iterator[tuple[str, bytes]]:
    """The boxes of an ISO media file, or those inside one box."""
    for kind, start, end in boxes_in(Source(io.BytesIO(data)), 0, len(data)):
        yield from [(kind.decode("latin-1"), data[start:end])] if kind else _rest(data[start:end])


def _jpeg(data: bytes) -> Iterator[tuple[str, bytes]]:
    yield "image", data[:2]
    at, scanning = 2, False
    while marker := _JPEG_MARKER.search(data, at):
        start, code = marker.start(), marker[0][1]
        yield from [("image", data[at:start])] if scanning else _rest(data[at:start])
        at = start + 2 + (code != 0xD9) * int.from_bytes(data[start + 2 : start + 4])
        if code == 0xFE or code >> 4 == 0xE:
            yield "COM" if code == 0xFE else f"APP{code - 0xE0}", data[start + 4 : at]
        else:
            yield "image", data[start:at]
        scanning = code == 0xDA
        if code == 0xD9:
            break
    yield from [("image", data[at:])] if scanning else _rest(data[at:])


def _png(data: bytes) -> Iterator[tuple[str, bytes]]:
    at, kind = 8, b""
    while kind != b"IEND" and (kind := data[at + 4 : at + 8]).isalpha():
        end = at + 8 + int.from_bytes(data[at : at + 4])
        yield kind.decode(), data[at + 8 : end]
        at = end + 4
    yield from _rest(data[at:])


def _webp(data: bytes) -> Iterator[tuple[str, bytes]]:
    at = 12
    end = min(len(data), 8 + int.from_bytes(data[4:8], "little"))
    while at + 8 <= end:
        size = int.from_bytes(data[at + 4 : at + 8], "little")
        yield data[at : at + 4].decode("latin-1"), data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2
    yield from _rest(data[at:])


def _gif(data: bytes) -> Iterator[tuple[str, bytes]]:
    def palette(flags: bytes) -> int:
        return 6 << (flags[0] & 7) if flags >= b"\x80" else 0

    at = 13 + palette(data[10:11])
    while (mark := data[at : at + 2])[:1] in (b",", b"!"):
        at += 11 + palette(data[at + 9 : at + 10]) if mark[:1] == b"," else 2
        parts = []
        while size := int.from_bytes(data[at : at + 1]):
            parts.append(data[at + 1 : at + 1 + size])
            at += 1 + size
        at += 1
        kind = "image" if mark[:1] == b"," or mark == b"!\xf9" else "COM" if mark == b"!\xfe" else "extension"
        yield kind, b"".join(parts)
    yield from _rest(data[at + 1 :])


def _rest(data: bytes) -> Iterator[tuple[str, bytes]]:
    if data.strip(b"\0\xff\r\n "):  # else it is padding
        yield "trailer", data


_WALKERS = {"JPEG": _jpeg, "PNG": _png, "WEBP": _webp, "GIF": _gif, "BOXES": boxes}
