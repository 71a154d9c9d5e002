"""The tags of an MP4 file: QuickTime's and 3GPP's user data, and lists of items."""

from collections.abc import Iterator

from faceaudit.data.video_parts.iso_boxes import Box, boxes_in
from faceaudit.data.video_parts.source import XMP, Part, Source, label

_KEYS = {
    "©ART": "artist", "aART": "artist", "©aut": "author", "©wrt": "author", "©com": "author", "©dir": "author",
    "©prd": "author", "©prf": "people", "©nam": "title", "©cmt": "comment", "©inf": "comment", "©des": "description",
    "desc": "description", "ldes": "description", "©cpy": "copyright", "©day": "date", "©too": "encoder",
    "©enc": "encoder", "©swr": "encoder", "©mak": "make", "©mod": "model", "©xyz": "location", "keyw": "keywords",
    "auth": "author", "perf": "artist", "titl": "title", "dscp": "description", "cprt": "copyright", "name": "title",
}  # fmt: skip
_3GPP = (b"auth", b"perf", b"titl", b"dscp", b"cprt")
_TEXT, _NUMBERS = 1, (21, 22, 23, 24)  # types of an item's data


def user_data(source: Source, parent: Box) -> Iterator[Part]:
    for box in boxes_in(source, parent.start, parent.end):
        if box.kind == b"meta":
            yield from meta_parts(source, box)
        elif box.kind == b"XMP_":
            yield from source.whole(XMP, box.start, box.end)
        elif box.kind == b"loci":
            place, _, rest = source.read(box.start + 6, box.end).partition(b"\0")
            yield Part("place", place.decode(errors="replace"))
            yield Part("location", str(int(any(rest[1:9]))))  # longitude and latitude
            yield from box.unknown(source, len(place) + 20 + 5 * rest.startswith(b"earth", 13))
        elif box.kind == b"chpl":
            yield from _chapters(source, box)
        elif source.read(box.start + 4, box.start + 8) == b"data":
            yield from _item(source, box, _key(box))
        elif box.kind.startswith(b"\xa9") or box.kind in (*_3GPP, b"name"):
            language = 6 if box.kind in _3GPP else 0 if box.kind == b"name" else 4
            yield from source.text(_key(box), box.start + language, box.end)
        else:
            yield from box.unknown(source)


def meta_parts(source: Source, meta: Box) -> Iterator[Part]:
    versioned = not any(source.read(meta.start, meta.start + 4))  # QuickTime's is not
    keys: dict[bytes, str] = {}
    for box in boxes_in(source, meta.start + 4 * versioned, meta.end):
        if box.kind == b"hdlr":
            yield from counted_text(source, "handler", box.start + 24, box.end)
        elif box.kind == b"keys" and not keys:
            for number, key in enumerate(boxes_in(source, box.start + 8, box.end), start=1):
                if key.kind == b"mdta" and key.end - key.start < 128 and number < 1000:
                    keys[number.to_bytes(4)] = source.read(key.start, key.end).decode(errors="replace")
                else:
                    yield from key.unknown(source)
        elif box.kind == b"ilst":
            for item in boxes_in(source, box.start, box.end):
                yield from _item(source, item, keys.pop(item.kind, _key(item)))
        else:
            yield from box.unknown(source)
    yield from (Part("MP4 key with no value", key.encode()) for key in keys.values())


def counted_text(source: Source, key: str, start: int, end: int) -> Iterator[Part]:
    """QuickTime puts a string's length before it, and ISO a zero after."""
    return source.text(key, start + (int.from_bytes(source.read(start, start + 1)) == end - start - 1), end)


def _key(box: Box) -> str:
    return _KEYS.get(label(box.kind), label(box.kind))


def _item(source: Source, item: Box, key: str) -> Iterator[Part]:
    for box in boxes_in(source, item.start, item.end):
        kind = int.from_bytes(source.read(box.start, box.start + 4)) if box.kind == b"data" else None
        if kind == _TEXT:
            yield from source.text(key, box.start + 8, box.end)
        elif kind in _NUMBERS and box.end - box.start <= 16:
            yield Part(key, str(int(any(source.read(box.start + 8, box.end)))))
        else:
            yield from source.unknown(f"MP4 item {key}", box.start, box.end)


def _chapters(source: Source, box: Box) -> Iterator[Part]:
    """Nero's: each is a time and a counted title."""
    body = source.read(box.start, box.end)
    at = 9 if any(body[:1]) else 5
    for _ in range(int.from_bytes(body[at - 1 : at])):
        size = int.from_bytes(body[at + 8 : at + 9])
        at += 9 + size
        yield Part("title", body[at - size : at].decode(errors="replace"))
    yield from box.unknown(source, at)
