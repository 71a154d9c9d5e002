"""Pictures inside a file, and whether they show more than the released one."""

import base64
import io
import re
from collections.abc import Iterator
from contextlib import suppress

import cv2
import numpy as np
from PIL import Image

from faceaudit.data.decoding import DECODERS, UNDECODABLE, shown
from faceaudit.regions.crops import resized

# Base64 or hexadecimal, in one line or many.
ENCODED = re.compile(
    r"(?<![\w+/-])(?:[A-Za-z0-9+/_-]{60,}+(?:\s{1,8}|\\[nr]|&#x?\w+;){0,2})+(?:[A-Za-z0-9+/_-]*={1,2}|(?<=\n)[A-Za-z0-9+/_-]+)?"
)
_PICTURE_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]|\x89PNG\r\n\x1a\n|RIFF....WEBP", re.DOTALL)
_VIDEO_START = re.compile(rb"\0\0\0.ftyp(?:mp4|isom|qt  )", re.DOTALL)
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
