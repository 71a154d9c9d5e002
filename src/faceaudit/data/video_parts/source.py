"""A video file that is read piece by piece, and the parts that its parsers yield."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

import numpy as np

PIECE = 2**20  # the most bytes that are read at once
# The names of parts that have parsers of their own.
SETUP, XMP = "decoder setup", "XMP"


class Part(NamedTuple):
    name: str  # a text's key, or else where the bytes lie
    value: str | bytes  # bytes if they could not be read as text


@dataclass(frozen=True)
class Demuxed:
    """What the demuxer gave. That, and not what the file's tables claim, accounts for the media's bytes."""

    starts: np.ndarray  # of the packets of all streams, in the file, rising
    ends: np.ndarray
    streams: Collection[int]  # their ids, which in MPEG-TS are PIDs
    shown: int  # the id of the stream whose frames are searched
    shown_bytes: int
    has_sound: bool

    def starts_within(self, start: int, end: int) -> bool:
        first = self.starts.searchsorted(start)
        return bool(first < len(self.starts) and self.starts[first] < end)

    def gaps(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The stretches between these places that no packet holds."""
        first, last = self.starts.searchsorted([start, end])
        lows = np.maximum.accumulate(np.append(start, self.ends[first:last]))
        highs = np.append(self.starts[first:last], end)
        yield from zip(lows[lows < highs].tolist(), highs[lows < highs].tolist(), strict=True)


class Source:
    def __init__(self, file: BinaryIO) -> None:
        self._file, self.size = file, file.seek(0, 2)

    def read(self, start: int, end: int) -> bytes:
        """Short at the file's end, and never more than a `PIECE`."""
        self._file.seek(min(start, self.size))
        return self._file.read(min(max(end - start, 0), PIECE))

    def unknown(self, name: str, start: int, end: int) -> Iterator[Part]:
        """Nothing if the stretch is all padding, and else its first piece that is not."""
        for at in range(start, min(end, self.size), PIECE):
            if not is_padding(piece := self.read(at, end)):
                yield Part(name, piece)
                return

    def whole(self, name: str, start: int, end: int) -> Iterator[Part]:
        yield Part(name, self.read(start, end))
        yield from self.unknown(f"{name} (too long)", start + PIECE, end)

    def text(self, key: str, start: int, end: int) -> Iterator[Part]:
        yield Part(key, self.read(start, end).decode(errors="replace"))
        yield from self.unknown(f"{key} (too long)", start + PIECE, end)


def is_padding(data: bytes) -> bool:
    return not data.translate(None, b"\0\xff")


def label(code: bytes) -> str:
    """A four-character code, fit to be printed."""
    name = code.decode("latin-1")
    return name.strip() if name.isprintable() else code.hex()
