"""Everything in a picture file but its pixels, as fields. What cannot be read is a field too."""

import re
import zlib
from collections.abc import Iterator

from faceaudit.data.containers import FileBlock, blocks, container_of
from faceaudit.data.heif_items import heif_items
from faceaudit.inspection.metadata.fields import Field
from faceaudit.inspection.metadata.tag_fields import exif_fields, photoshop_fields
from faceaudit.inspection.metadata.xml_fields import xml_fields

OTHER_PICTURE = "HEIF item that is another picture"
_XMP = b"http://ns.adobe.com/xap/1.0/\0"
_EXTENDED_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_PHOTOSHOP = b"Photoshop 3.0\0"
# Blocks of colour, resolution and timing, each with the most bytes that it has use for.
_SETTINGS = {
    "bKGD": 6, "cHRM": 32, "cICP": 4, "cLLI": 8, "gAMA": 4, "hIST": 512, "iDOT": 64, "mDCV": 24, "oFFs": 9, "pHYs": 9,
    "sBIT": 4, "sRGB": 1, "tIME": 7, "vpAg": 9, "orNT": 1, "caNv": 16, "APP0": 14, "APP12": 16, "extension": 14,
    "rreq": 64,
}  # fmt: skip
_ITEM_SETTINGS = {
    "av1C", "auxC", "clap", "clli", "colr", "hvcC", "imir", "irot", "ispe", "mdcv", "pasp", "pixi",
}  # fmt: skip
_MOST_UNPACKED = 2**28


def picture_fields(data: bytes, pixel_bytes: int) -> Iterator[Field]:
    """`pixel_bytes` is the most that the picture takes uncompressed."""
    container, found = container_of(data), blocks(data)
    for block in found:
        if not block.holds_pixels and len(block.body) > _SETTINGS.get(block.kind, 0):
            try:
                yield from _block_fields(block, "file" if container == "BOXES" else str(container), data)
            except ValueError, zlib.error:
                yield Field(f"{container} {block.kind} (broken)", block.body)
    # A JPEG's segment holds 64 kB, so these may be in pieces. Extended XMP's carry a digest, a length and an offset.
    packets: dict[bytes, bytes] = {}
    for body in sorted(b.body[len(_EXTENDED_XMP) :] for b in found if b.body.startswith(_EXTENDED_XMP)):
        packets[body[:32]] = packets.get(body[:32], b"") + body[40:]
    for packet in packets.values():
        yield from xml_fields(packet, "XMP")
    yield from photoshop_fields(
        b"".join(b.body[len(_PHOTOSHOP) :] for b in found if b.body.startswith(_PHOTOSHOP))
    )
    if data[:2] in (b"II", b"MM"):
        yield from exif_fields(data, whole_file=True)
    elif container is None:
        if data.startswith(b"P"):
            header = re.match(rb"P.(?:\s+|#.*|\d{1,9}(?=\s)){0,64}", data)
            for comment in re.findall(rb"#(.*)", header[0] if header else b""):
                yield Field("PNM comment", comment.decode(errors="replace"))
        if len(data) > pixel_bytes + 2048:
            yield Field("file (unused bytes)", b"?")


def _block_fields(block: FileBlock, place: str, file: bytes) -> Iterator[Field]:
    kind, body = block.kind, block.body
    if kind in ("eXIf", "EXIF") or body.startswith(b"Exif\0\0"):
        yield from exif_fields(body)
    elif kind == "XMP " or body.startswith(_XMP):
        yield from xml_fields(body.removeprefix(_XMP), "XMP")
    elif kind in ("tEXt", "zTXt", "iTXt"):
        yield from _png_text(kind, body)
    elif kind == "COM":
        yield Field(f"{place} comment", body.decode(errors="replace"))
    elif kind == "meta":
        yield from _item_fields(file)
    elif kind == "iCCP":
        yield from _profile(_unpacked(body.partition(b"\0")[2][1:]))
    elif kind == "ICCP":
        yield from _profile(body)
    elif kind != "mdat" and not body.startswith((_EXTENDED_XMP, _PHOTOSHOP, b"ICC_PROFILE\0")):
        yield Field(f"{place} {kind}", body)


def _png_text(kind: str, body: bytes) -> Iterator[Field]:
    key, _, content = body.partition(b"\0")
    name = key.decode("latin-1")
    if kind == "iTXt":
        packed = content.startswith(b"\1")
        _, _, content = content[2:].split(b"\0", 2)
        content = _unpacked(content) if packed else content
    elif kind == "zTXt":
        content = _unpacked(content[1:])
    if name.lower().startswith("raw profile type "):  # ImageMagick's and GIMP's hexadecimal
        raw = bytes.fromhex(content.split(None, 2)[-1].decode())
        inner = name.lower().split()[-1]
        if inner in ("iptc", "8bim"):
            yield from photoshop_fields(raw.removeprefix(_PHOTOSHOP))
        else:
            named = {"exif": "EXIF", "xmp": "XMP ", "icc": "ICCP", "icm": "ICCP"}.get(inner, name)
            yield from _block_fields(FileBlock(named, raw), "PNG", b"")
    elif name == "XML:com.adobe.xmp":
        yield from xml_fields(content, "XMP")
    else:
        yield Field(f"PNG {name}", content.decode("utf-8" if kind == "iTXt" else "latin-1", "replace"))


def _item_fields(file: bytes) -> Iterator[Field]:
    items = heif_items(file)
    for item in items:
        if item.shown:
            yield from (
                Field(f"HEIF {kind}", body) for kind, body in item.properties if kind not in _ITEM_SETTINGS
            )
        elif item.kind == "Exif":
            yield from exif_fields(item.body[4 + int.from_bytes(item.body[:4]) :])
        elif item.kind == "mime" and item.body.lstrip().startswith(b"<"):
            yield from xml_fields(item.body, "XMP")
        else:
            pictured = any(kind == "ispe" for kind, _ in item.properties)
            yield Field(OTHER_PICTURE if pictured else f"HEIF item {item.kind}", item.body or b"?")
    stored = sum(len(block.body) for block in blocks(file) if block.kind == "mdat")
    if stored > sum(len(item.body) for item in items) + 64:
        yield Field("HEIF (unused bytes)", b"?")


def _profile(profile: bytes) -> Iterator[Field]:
    length = int.from_bytes(profile[:4]) if profile[36:40] == b"acsp" else 0
    yield Field("ICC (not a profile)", profile[length:])


def _unpacked(content: bytes) -> bytes:
    unpacker = zlib.decompressobj()
    whole = unpacker.decompress(content, _MOST_UNPACKED)
    if not unpacker.eof:
        raise ValueError("too large or cut short")
    return whole
