"""Walking the boxes of an ISO media file without reading them."""

from collections.abc import Iterator
from typing import NamedTuple

from faceaudit.data.video_parts.source import Part, Source, label


class Box(NamedTuple):
    kind: bytes  # empty for bytes that are no box
    start: int  # of the body
    end: int

    def unknown(self, source: Source, skip: int = 0) -> Iterator[Part]:
        name = f"MP4 box {label(self.kind)}" if self.kind else "MP4 bytes outside any box"
        return source.unknown(name, self.start + skip, self.end)


def boxes_in(source: Source, at: int, end: int) -> Iterator[Box]:
    while at + 8 <= end:
        header = source.read(at, at + 16)
        size, head = int.from_bytes(header[:4]), 8
        if size == 1:
            size, head = int.from_bytes(header[8:]), 16
        elif size == 0:
            size = end - at
        if not head <= size <= end - at:
            break
        yield Box(header[4:8], at + head, at + size)
        at += size
    if at < end:
        yield Box(b"", at, end)
