"""The parts of a Matroska or WebM file (RFC 9559)."""

from collections.abc import Iterator

from faceaudit.data.video_parts.source import SETUP, Demuxed, Part, Source

_TRACK, _TAG, _TAG_NAME, _TAG_STRING, _CODEC_PRIVATE = 0xAE, 0x67C8, 0x45A3, 0x4487, 0x63A2
_BLOCKS = (0xA1, 0xA3)
_PARENTS = {
    0x1A45DFA3, 0x18538067, 0x114D9B74, 0x4DBB, 0x1549A966,  # EBML, Segment, SeekHead, Seek, Info
    0x1654AE6B, _TRACK, 0xE0, 0xE1, 0x55B0, 0x55D0, 0x7670, 0x41E4,  # Tracks, down to Colour and Projection
    0x1F43B675, 0xA0, 0x1C53BB6B, 0xBB, 0xB7,  # Cluster, BlockGroup, Cues
    0x1254C367, 0x7373, 0x63C0, _TAG,  # Tags
    0x1043A770, 0x45B9, 0xB6, 0x80, 0x1941A469, 0x61A7,  # Chapters, Attachments
}  # fmt: skip
_NUMBERS = {
    0x4286, 0x42F7, 0x42F2, 0x42F3, 0x4282, 0x4287, 0x4285, 0xBF,  # the header, and checksums
    0x53AB, 0x53AC, 0x2AD7B1, 0x4489, 0x4461,  # Seek, Info
    0xD7, 0x73C5, 0x83, 0xB9, 0x88, 0x55AA, 0x55AB, 0x55AC, 0x55AD, 0x55AE, 0x55AF, 0x9C, 0x6DE7, 0x6DF8, 0x23E383,
    0x234E7A, 0x23314F, 0x55EE, 0xAA, 0x56AA, 0x56BB, 0x22B59C, 0x22B59D, 0x41F0, 0x41E7,  # TrackEntry
    0x9A, 0x9D, 0x53B8, 0x53B9, 0x53C0, 0xB0, 0xBA, 0x54AA, 0x54BB, 0x54CC, 0x54DD, 0x54B0, 0x54BA, 0x54B2, 0x54B3,
    0x2EB524, 0x2FB523, 0x2383E3, 0x7671, 0x7673, 0x7674, 0x7675,  # Video, Projection
    *range(0x55B1, 0x55BE), *range(0x55D1, 0x55DB),  # Colour, MasteringMetadata
    0xB5, 0x78B5, 0x9F, 0x6264,  # Audio
    0xE7, 0xA7, 0xAB, 0x9B, 0xFA, 0xFB, 0x75A2, 0xB3, 0xF7, 0xF1, 0xF0, 0xB2, 0x5378,  # Cluster, Cues
    0x68CA, 0x63CA, 0x63C4, 0x63C5, 0x63C6, 0x63C9, 0x447A, 0x447B, 0x4484,  # Tags
    0x45BC, 0x45BD, 0x45DB, 0x45DD, 0x73C4, 0x91, 0x92, 0x98, 0x4598, 0x437C, 0x437D, 0x437E, 0x46AE,  # Chapters
}  # fmt: skip
# Each with the most bytes that it has use for: SegmentUUID, CodecID, ProjectionPrivate, and Dolby Vision's profile.
_SETTINGS = dict.fromkeys(_NUMBERS, 8) | {0x73A4: 16, 0x86: 20, 0x7672: 20, 0x41ED: 24}
_TEXTS = {
    0x4D80: "encoder", 0x5741: "encoder", 0x258688: "encoder", 0x41A4: "encoder", 0x7BA9: "title", 0x536E: "handler",
    0x85: "title", 0x7384: "filepath", 0x466E: "filepath", 0x467E: "description", 0x4660: "mime",
}  # fmt: skip
_NAMES = {0xEC: "Void", 0x465C: "attachment", 0x75A1: "BlockAdditions", 0x4485: "binary tag"}
_BITMAP_HEADER = 40


def matroska_parts(source: Source, demuxed: Demuxed) -> Iterator[Part]:
    """A parent holds nothing but elements, so one flat walk meets them all, even where a live file states no size."""
    at, tracks, key = 0, 0, ""
    while header := _header(source.read(at, at + 12)):
        element, head, size = header
        start, end = at + head, at + head + size * (element not in _PARENTS)
        if end > source.size:
            break
        tracks += element == _TRACK
        if element in _BLOCKS:
            if not demuxed.starts_within(at, end):
                yield from source.unknown("Matroska block that is not played", start, end)
        elif element in (_TAG, _TAG_NAME):
            if key:
                yield Part("Matroska tag with no text", key.encode())
            key = source.read(start, end).decode(errors="replace")
            yield from source.unknown("Matroska tag name", start + 64, end)
        elif element == _TAG_STRING:
            yield from source.text(key or "tag", start, end)
            key = ""
        elif element in _TEXTS:
            yield from source.text(_TEXTS[element], start, end)
        elif element == _CODEC_PRIVATE:
            from_avi = int.from_bytes(source.read(start, start + 4), "little") in (_BITMAP_HEADER, size)
            yield from source.whole(SETUP, start + _BITMAP_HEADER * from_avi, end)
        elif size > _SETTINGS.get(element, 0):
            yield from source.unknown(f"Matroska {_NAMES.get(element, f'element {element:X}')}", start, end)
        at = end
    yield from source.unknown("Matroska bytes outside any element", at, source.size)
    yield Part("Matroska tag with no text", key.encode())
    if tracks > len(demuxed.streams):
        yield Part("Matroska track that is not played", b"?")


def _header(data: bytes) -> tuple[int, int, int] | None:
    """An element's id, and the bytes of its header and its body. A number's leading zeros give its length."""
    first = 9 - int.from_bytes(data[:1]).bit_length()
    second = 9 - int.from_bytes(data[first : first + 1]).bit_length()
    if first > 4 or second > 8 or len(data) < first + second:
        return None
    size = int.from_bytes(data[first : first + second]) % 2 ** (7 * second)
    return int.from_bytes(data[:first]), first + second, size
