"""The parts of an MP4, MOV or 3GP file, fragmented or not (ISO/IEC 14496-12 and QuickTime)."""

from collections.abc import Iterator

from faceaudit.data.video_parts.iso_boxes import Box, boxes_in
from faceaudit.data.video_parts.iso_tags import counted_text, meta_parts, user_data
from faceaudit.data.video_parts.source import SETUP, XMP, Demuxed, Part, Source

# Boxes of boxes, each with the bytes that come before the first.
_PARENTS = dict.fromkeys((
    b"moov", b"trak", b"edts", b"mdia", b"minf", b"dinf", b"stbl", b"tref", b"tapt", b"gmhd", b"mvex", b"moof", b"traf",
    b"mfra", b"sv3d", b"proj", b"vexu", b"eyes", b"cams", b"cmfy", b"pack",
), 0) | {b"dref": 8, b"trep": 8}  # fmt: skip
# Boxes of timing, geometry and colour, each with the most bytes that it has use for.
_SETTINGS = {
    b"ftyp": 48, b"styp": 48, b"iods": 32, b"vmhd": 12, b"smhd": 8, b"nmhd": 4, b"sthd": 4, b"gmin": 16, b"url ": 4,
    b"alis": 4, b"clef": 12, b"prof": 12, b"enof": 12, b"cslg": 44, b"mehd": 12, b"trex": 24, b"mfhd": 8, b"tfhd": 32,
    b"tfdt": 12, b"mfro": 8, b"prft": 24, b"chap": 8, b"cdsc": 8, b"sync": 8, b"pasp": 8, b"clap": 32, b"fiel": 2,
    b"gama": 4, b"chrm": 2, b"btrt": 12, b"mdcv": 24, b"clli": 4, b"SmDm": 28, b"CoLL": 8, b"amve": 8, b"dvcC": 24,
    b"dvvC": 24, b"vpcC": 12, b"d263": 7, b"st3d": 5, b"prhd": 16, b"equi": 20, b"cbmp": 12, b"prji": 8, b"stri": 5,
    b"hero": 5, b"blin": 8, b"dadj": 8, b"pkin": 8, b"hfov": 4, b"text": 36,
}  # fmt: skip
# The same, for versions 0 and 1.
_HEADERS = {b"mvhd": (100, 112), b"tkhd": (84, 96), b"mdhd": (24, 36)}
# Boxes of a count and so many rows, each with the bytes of a row.
_TABLES = {b"stts": 8, b"ctts": 8, b"stss": 4, b"stps": 4, b"stsc": 12, b"stco": 4, b"co64": 8}
_SETUPS = (b"avcC", b"hvcC", b"av1C", b"esds", b"glbl")
_XML = (bytes.fromhex("be7acfcb97a942e89c71999491e3afac"), bytes.fromhex("ffcc8263f8554a938814587a02521fdd"))
_IPOD = bytes.fromhex("6b6840f25f244fc5ba39a51bcf0323f3")  # which marks an M4V
_VISUAL_ENTRY, _COMPRESSOR = 78, slice(43, 74)
_DEEPEST = 12


def iso_parts(source: Source, demuxed: Demuxed) -> Iterator[Part]:
    tracks, handler = 0, b""

    def walk(start: int, end: int, parent: bytes, depth: int) -> Iterator[Part]:
        nonlocal tracks, handler
        for box in boxes_in(source, start, end):
            kind, head = box.kind, source.read(box.start, min(box.start + 64, box.end))
            tracks += kind == b"trak"
            if depth > _DEEPEST:
                yield from box.unknown(source)
            elif kind in _PARENTS or (kind, parent) == (b"tmcd", b"gmhd"):
                yield from walk(box.start + _PARENTS.get(kind, 0), box.end, kind, depth + 1)
            elif kind == b"mdat":
                for gap in demuxed.gaps(box.start, box.end):
                    yield from source.unknown("MP4 data that no frame uses", *gap)
            elif kind == b"hdlr":
                handler = head[8:12] if parent == b"mdia" else handler
                yield from counted_text(source, "handler", box.start + 24, box.end)
            elif kind == b"stsd":
                for entry in boxes_in(source, box.start + 8, box.end):
                    if handler == b"vide" and entry.kind:
                        name = source.read(entry.start, entry.start + _VISUAL_ENTRY)[_COMPRESSOR]
                        yield Part("encoder", name.decode(errors="replace"))
                        yield from walk(entry.start + _VISUAL_ENTRY, entry.end, kind, depth + 1)
                    elif not (handler == b"soun" and demuxed.has_sound):  # which bars a pass as a whole
                        yield from entry.unknown(source, 26 * (entry.kind == b"tmcd"))
            else:
                yield from _leaf(source, box, head, len(demuxed.starts))

    yield from walk(0, source.size, b"", 0)
    if tracks > len(demuxed.streams):
        yield Part("MP4 track that is not played", b"?")


def _leaf(source: Source, box: Box, head: bytes, packets: int) -> Iterator[Part]:
    if box.kind == b"udta":
        yield from user_data(source, box)
    elif box.kind == b"meta":
        yield from meta_parts(source, box)
    elif box.kind in _SETUPS:
        yield from source.whole(SETUP, box.start, box.end)
    elif box.kind == b"uuid" and head[:16] in _XML:  # XMP, and the first version of spherical video
        yield from source.whole(XMP, box.start + 16, box.end)
    elif box.kind == b"svhd":
        yield from source.text("encoder", box.start + 4, box.end)
    elif box.kind == b"tcmi":
        yield from counted_text(source, "font", box.start + 24, box.end)
    else:
        yield from box.unknown(source, _needed(box.kind, head, packets))


def _needed(kind: bytes, head: bytes, packets: int) -> int:
    """How many bytes of a box are structure. Those after them could hold anything."""

    def number(at: int, size: int = 4) -> int:
        return int.from_bytes(head[at : at + size])

    def rows(at: int, size: int, width: int = 4) -> int:
        return at + width + size * min(number(at, width), 2 * packets + 16)

    wide, flags = number(0, 1) > 0, number(1, 3)
    match kind:
        case b"stsz":
            return 12 if number(4) else rows(8, 4)
        case b"elst":
            return rows(4, 20 if wide else 12)
        case b"sdtp":
            return 4 + packets
        case b"sbgp":
            return rows(12 if wide else 8, 8)
        case b"sgpd" if wide and head[4:8] in (b"roll", b"prol", b"rap ", b"sync", b"tele", b"tscl", b"tsas"):
            return 16 + min(number(8), 20) * min(number(12), 8)
        case b"trun":
            return rows(4, 4 * (flags & 0xF00).bit_count()) + 4 * (flags & 5).bit_count()
        case b"tfra":
            return rows(12, 11 + 8 * wide + sum(number(11, 1) >> shift & 3 for shift in (0, 2, 4)))
        case b"sidx":
            return rows(30 if wide else 22, 12, 2)
        case b"colr":
            return 4 + number(4) if head[40:44] == b"acsp" else 11  # an ICC profile, or code points
        case b"uuid" if head.startswith(_IPOD):
            return 20
        case b"tmcd":
            return 4
    if kind in _TABLES:
        return rows(4, _TABLES[kind])
    return _HEADERS[kind][wide] if kind in _HEADERS else _SETTINGS.get(kind, 0)
