"""The fields of EXIF and TIFF directories, of IPTC records and of Photoshop's resources."""

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

from PIL import ExifTags, TiffImagePlugin

from faceaudit.data.decoding import UNDECODABLE
from faceaudit.inspection.metadata.fields import Field, role_of
from faceaudit.inspection.metadata.xml_fields import xml_fields

_Tag, _IFD = ExifTags.Base, ExifTags.IFD
_POINTERS = (_IFD.Exif, _IFD.GPSInfo, _IFD.Interop)
_NAMES: dict[int | None, dict[int, str]] = {
    _IFD.GPSInfo: ExifTags.GPSTAGS,
    _IFD.Interop: {tag.value: tag.name for tag in ExifTags.Interop},
}
_MOST_DIRECTORIES = 64
_TYPE_BYTES = dict(enumerate((1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4), start=1)) | {16: 8}
_IPTC = {
    5: "Title", 25: "Keywords", 55: "DateCreated", 60: "TimeCreated", 62: "CreateDate", 63: "TimeCreated",
    65: "Software", 70: "Software", 80: "By-line", 90: "City", 92: "Sub-location", 105: "Headline", 110: "Credit",
    115: "Source", 116: "Copyright", 118: "Contact", 120: "Caption", 122: "CaptionWriter",
}  # fmt: skip
_IPTC_SYNTAX = {(1, 0), (1, 90), (2, 0)}  # versions and the character set
# Resolution, print and colour settings, guides, versions, a digest, and thumbnails, which are sought in the whole file.
_PHOTOSHOP_SETTINGS = {
    0x03ED, 0x03F3, 0x03F5, 0x03F8, 0x0400, 0x0402, 0x0406, 0x0408, 0x0409, 0x040A, 0x040C, 0x040D, 0x040F, 0x0411,
    0x0414, 0x0419, 0x041E, 0x0421, 0x0425, 0x0426, 0x0428, 0x042D, 0x0430, 0x043A, 0x043B, 0x2710,
}  # fmt: skip


def exif_fields(data: bytes, whole_file: bool = False) -> Iterator[Field]:
    """Of an EXIF block, or with `whole_file` of a TIFF."""
    data = data.removeprefix(b"Exif\0\0").removeprefix(b"Exif\0\0")
    used = 0
    try:
        for group, directory in _directories(data):
            names = _NAMES.get(group, ExifTags.TAGS)
            for tag, value in directory.items():
                used += 12 + (len(value) if isinstance(value, str | bytes) else 8 * len(_listed(value)))
                if tag in (_Tag.StripByteCounts, _Tag.TileByteCounts):
                    used += sum(_listed(value))
                    if not whole_file:
                        yield Field("EXIF uncompressed thumbnail", data)
                elif tag not in _POINTERS:
                    yield from _tag_fields(tag, f"EXIF {names.get(tag, f'tag {tag}')}", value)
    except UNDECODABLE:
        yield Field("EXIF (broken)", data)
    if whole_file and len(data) > used + 1024:
        yield Field("TIFF (unused bytes)", b"?")


def _directories(data: bytes) -> Iterator[tuple[int | None, TiffImagePlugin.ImageFileDirectory_v2]]:
    big = b"+" in data[2:4]
    head = data[: 16 if big else 8]
    file = io.BytesIO(data)
    seen = set()
    due: list[tuple[int | None, int]] = [(None, TiffImagePlugin.ImageFileDirectory_v2(head).next)]
    for group, offset in due:
        if not offset or offset in seen:
            continue
        seen.add(offset)
        directory = TiffImagePlugin.ImageFileDirectory_v2(head, group=group)
        file.seek(offset)
        directory.load(file)
        yield group, directory
        if not _is_whole(data, offset, big) or len(seen) > _MOST_DIRECTORIES:
            raise ValueError("tags were left unread")
        due += [(tag, directory[tag]) for tag in _POINTERS if tag in directory]
        if group is None:
            due.append((None, directory.next))


def _is_whole(data: bytes, offset: int, big: bool) -> bool:
    """Pillow passes over a tag of no known type, or whose value lies past the end, without raising."""
    order = "<" if data.startswith(b"II") else ">"
    count = struct.Struct(order + "HQ"[big])
    entry = struct.Struct(order + ("2xHQQ" if big else "2xHII"))
    for index in range(count.unpack_from(data, offset)[0]):
        kind, values, place = entry.unpack_from(data, offset + count.size + index * entry.size)
        size = values * _TYPE_BYTES.get(kind, len(data))
        if size > (8 if big else 4) and place + size > len(data):
            return False
    return True


def _tag_fields(tag: int, name: str, value: object) -> Iterator[Field]:
    if tag in (_Tag.XMLPacket, _Tag.ImageResources, _Tag.IPTCNAA):
        parts = _listed(value)
        raw = b"".join(
            p if isinstance(p, bytes) else p.encode() if isinstance(p, str) else p.to_bytes(4, "little")
            for p in parts
        )
        yield from xml_fields(raw, "XMP") if tag == _Tag.XMLPacket else photoshop_fields(raw)
    elif tag == _Tag.InterColorProfile:
        return
    elif not isinstance(value, bytes):
        numbers = role_of(name) == "setting" and not isinstance(value, str)
        yield Field(name, "" if numbers else " ".join(map(str, _listed(value))))
    elif name.startswith("EXIF XP"):
        yield Field(name, value.decode("utf-16-le", "replace"))
    elif tag == _Tag.UserComment and value.startswith(b"UNICODE\0"):
        # Writers do not keep to the file's byte order.
        order = "be" if value[8::2].count(0) > value[9::2].count(0) else "le"
        yield Field(name, value[8:].decode(f"utf-16-{order}", "replace"))
    elif tag != _Tag.JPEGTables:
        unknown = role_of(name) == "unknown"
        yield Field(name, value if unknown else value.removeprefix(b"ASCII\0").decode(errors="replace"))


def _listed(value: object) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def photoshop_fields(data: bytes) -> Iterator[Field]:
    """Of Photoshop's resources, or of bare IPTC records."""
    at = 0
    while data.startswith(b"8BIM", at):
        kind = int.from_bytes(data[at + 4 : at + 6])
        named = int.from_bytes(data[at + 6 : at + 7])
        at += 12 + named - named % 2 + 2 * (named % 2)
        body = data[at : at + int.from_bytes(data[at - 4 : at])]
        at += len(body) + len(body) % 2
        if kind == 0x0404:
            yield from _iptc_fields(body)
        elif kind in (0x0422, 0x0424):
            yield from exif_fields(body) if kind == 0x0422 else xml_fields(body, "XMP")
        elif kind not in _PHOTOSHOP_SETTINGS:
            yield Field(f"Photoshop resource {kind}", body)
    yield from _iptc_fields(data[at:])


def _iptc_fields(data: bytes) -> Iterator[Field]:
    at = 0
    while re.match(rb"\x1c..[\0-\x7f].", data[at : at + 5], re.DOTALL):
        record, tag, size = struct.unpack_from(">BBH", data, at + 1)
        at += 5 + size
        if (record, tag) not in _IPTC_SYNTAX:
            name = _IPTC.get(tag) if record == 2 else None
            yield Field(
                f"IPTC {name or f'record {record}-{tag}'}", data[at - size : at].decode(errors="replace")
            )
    yield Field("IPTC (broken)", data[at:])
