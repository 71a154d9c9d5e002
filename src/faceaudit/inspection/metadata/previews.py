"""Pictures inside a file, and whether they show more than the released one."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import cv2
import numpy as np
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from faceaudit.data.decoding import DECODERS, UNDECODABLE, shown
from faceaudit.data.video_parts.source import PIECE, Demuxed, Source
from faceaudit.regions.crops import resized

# Base64 or hexadecimal, in one line or many.
ENCODED = re.compile(
    r"(?<![\w+/-])(?:[A-Za-z0-9+/_-]{60,}+(?:\s{1,8}|\\[nr]|&#x?\w+;){0,2})+(?:[A-Za-z0-9+/_-]*={1,2}|(?<=\n)[A-Za-z0-9+/_-]+)?"
)
_PICTURE_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]|\x89PNG\r\n\x1a\n|RIFF....WEBP", re.DOTALL)
_VIDEO_START = re.compile(rb"\0\0\0.ftyp(?:mp4|isom|qt  )", re.DOTALL)
# The same and more, each by itself, since a search for a fixed start is many times as fast.
_MEDIA_STARTS = [
    re.compile(start, re.DOTALL)
    for start in (
        rb"\x89PNG\r\n\x1a\n", rb"RIFF....(?:WEBP|AVI )", rb"GIF8[79]a", rb"\x1a\x45\xdf\xa3.{1,40}(?:matroska|webm)",
        rb"ftyp(?<=\0\0\0.ftyp)(?:mp4|iso|qt  |3g|M4V|hei|m[is]f1|avi)",
    )
]  # fmt: skip
_JPEG_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]")
_MOST_FALSE_STARTS = 8  # in a piece, where chance gives one in sixty
_SAME = 12  # grey levels by which a preview may differ locally, through scaling and compression


def decoded(run: str) -> bytes:
    """The bytes of a match of `ENCODED`."""
    text = re.sub(r"\s|\\[nr]|&#x?\w+;|=", "", run)
    with suppress(ValueError):
        return bytes.fromhex(text)
    return base64.urlsafe_b64decode(text + "A" * (-len(text) % 4))


def pictures_in(data: bytes, skip: int = 0) -> Iterator[np.ndarray]:
    """The data itself if it is a picture, and those that start anywhere in it past `skip` bytes."""
    starts = {match.start() for match in _PICTURE_START.finditer(data, skip)} | (set() if skip else {0})
    for start in sorted(starts):
        with suppress(*UNDECODABLE, Image.DecompressionBombError):
            yield _read(data[start:])


def _read(data: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(data), formats=DECODERS) as image:
        return shown(image)


def other_frames(image: Image.Image) -> Iterator[np.ndarray]:
    for frame in range(1, getattr(image, "n_frames", 1)):
        image.seek(frame)
        yield np.asarray(image.convert("RGB"))


def holds_remains(data: bytes) -> bool:
    """A motion photo's video, or what is left of a longer PNG that was overwritten in place."""
    leftover = data.startswith(b"\x89PNG") and b"IDAT" in data.partition(b"\0\0\0\0IEND")[2]
    return leftover or bool(_VIDEO_START.search(data, 8))


def holds_another(source: Source, frames: Demuxed | None) -> bool:
    """Whether a picture or a video starts anywhere inside a video file, but in these `frames`."""
    for low, high in frames.gaps(0, source.size) if frames else [(0, source.size)]:
        for at in range(max(low, 8), high, PIECE - 64):  # past the file's own start
            piece = source.read(at, high)
            starts = islice(_JPEG_START.finditer(piece), _MOST_FALSE_STARTS)
            if any(start.search(piece) for start in _MEDIA_STARTS) or any(
                _has_jpeg_header(source.read(at + start.start(), high)) for start in starts
            ):
                return True
    return False


def _has_jpeg_header(data: bytes) -> bool:
    with suppress(*UNDECODABLE):
        return bool(JpegImageFile(io.BytesIO(data)))
    return False


def hides_pixels(image: Image.Image) -> bool:
    if not image.has_transparency_data:
        return False
    rgba = np.asarray(image.convert("RGBA"))
    near = np.ones((3, 3), np.uint8)
    unseen = cv2.erode((rgba[..., 3] < 128).astype(np.uint8), near) > 0
    varies = cv2.morphologyEx(np.ascontiguousarray(rgba[..., :3]), cv2.MORPH_GRADIENT, near).max(axis=2) > 4
    return int((unseen & varies).sum()) >= 32


def shows_no_more(copy: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether a preview was made from the redacted picture, in any orientation and with or without bars."""
    for turned in (np.rot90(side, turns) for side in (copy, copy[:, ::-1]) for turns in range(4)):
        scale = min(turned.shape[0] / pixels.shape[0], turned.shape[1] / pixels.shape[1])
        height, width = (max(1, round(scale * side)) for side in pixels.shape[:2])
        top = (turned.shape[0] - height) // 2
        left = (turned.shape[1] - width) // 2
        bars = np.ones(turned.shape[:2], bool)
        bars[max(top - 8, 0) : top + height + 8, max(left - 8, 0) : left + width + 8] = False
        if bars.any() and turned[bars].std() > _SAME:
            continue
        size = (min(width, pixels.shape[1]), min(height, pixels.shape[0]))
        inner = np.ascontiguousarray(turned[top : top + height, left : left + width])
        first, second = (
            cv2.cvtColor(resized(side, size), cv2.COLOR_RGB2GRAY).astype(np.float32)
            for side in (inner, pixels)
        )
        if np.abs(cv2.GaussianBlur(first - second, (0, 0), 1.5)).max() <= _SAME:
            return True
    return False
