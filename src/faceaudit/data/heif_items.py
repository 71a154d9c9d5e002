"""The items of a HEIF or AVIF file: its picture, and whatever is stored beside that (ISO/IEC 23008-12)."""

import io
from collections import defaultdict
from dataclasses import dataclass

from faceaudit.data.containers import boxes


@dataclass(frozen=True)
class Item:
    kind: str  # such as hvc1, av01, grid, Exif or mime
    shown: bool  # it is the main picture, or a tile or the transparency of that
    body: bytes
    properties: list[tuple[str, bytes]]


class _Numbers(io.BytesIO):
    def next(self, size: int) -> int:
        if len(found := self.read(size)) < size:
            raise ValueError("a box is cut short")
        return int.from_bytes(found)

    def version(self) -> int:
        return self.next(4) >> 24


def heif_items(data: bytes) -> list[Item]:
    """None for a file with no `meta` box. A broken one raises ValueError."""
    meta = dict(boxes(dict(boxes(data)).get("meta", b"")[4:]))
    if not {"pitm", "iinf"} <= meta.keys():
        return []
    kinds = {}
    for _, entry in boxes(meta["iinf"][8 if meta["iinf"][:1] > b"\0" else 6 :]):
        numbers = _Numbers(entry)
        item = numbers.next(4 if numbers.version() > 2 else 2)
        kinds[item] = numbers.read(6)[2:].decode("latin-1")
    bodies = _bodies(meta.get("iloc", b""), data, meta.get("idat", b""))
    properties = _properties(meta.get("iprp", b""))
    links = _links(meta.get("iref", bytes(4)))
    shown = {main := int.from_bytes(meta["pitm"][4:])}
    shown |= {
        item
        for kind, item, target in links
        if (kind, target) == ("auxl", main)
        and any(b"alpha" in body or b"hevc:2015:auxid:1" in body for _, body in properties[item])
    }
    shown |= {tile for kind, item, tile in links if kind == "dimg" and item in shown}
    return [
        Item(kinds[item], item in shown, bodies.get(item, b""), properties[item])
        for item in sorted(kinds, key=lambda item: item != main)
    ]


def _bodies(iloc: bytes, file: bytes, idat: bytes) -> dict[int, bytes]:
    numbers, bodies = _Numbers(iloc), {}
    version = numbers.version()
    offset, length = divmod(numbers.next(1), 16)
    base, index = divmod(numbers.next(1), 16)
    width = 4 if version > 1 else 2
    for _ in range(numbers.next(width)):
        item = numbers.next(width)
        source = idat if version and numbers.next(2) & 15 else file
        numbers.next(2)
        start, parts = numbers.next(base), []
        for _ in range(numbers.next(2)):
            numbers.next(index if version else 0)
            at = start + numbers.next(offset)
            parts.append(source[at : at + numbers.next(length)])
        bodies[item] = b"".join(parts)
    return bodies


def _properties(iprp: bytes) -> dict[int, list[tuple[str, bytes]]]:
    parts = dict(boxes(iprp))
    found: dict[int, list[tuple[str, bytes]]] = defaultdict(list)
    listed = list(boxes(parts.get("ipco", b"")))
    numbers = _Numbers(parts.get("ipma", bytes(8)))
    version, flags = divmod(numbers.next(4), 2**24)
    size = 2 if flags & 1 else 1
    for _ in range(numbers.next(4)):
        item = numbers.next(4 if version else 2)
        places = [numbers.next(size) % 2 ** (8 * size - 1) for _ in range(numbers.next(1))]
        found[item] += [listed[place - 1] for place in places if 0 < place <= len(listed)]
    return found


def _links(iref: bytes) -> list[tuple[str, int, int]]:
    width, links = 4 if iref[:1] > b"\0" else 2, []
    for kind, body in boxes(iref[4:]):
        numbers = _Numbers(body)
        item = numbers.next(width)
        links += [(kind, item, numbers.next(width)) for _ in range(numbers.next(2))]
    return links
