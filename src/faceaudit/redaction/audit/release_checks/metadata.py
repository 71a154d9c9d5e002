"""What a picture file holds that its pixels do not show."""

import base64
import io
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageFile, IptcImagePlugin

from faceaudit.data.files import name_key
from faceaudit.data.pictures import open_picture
from faceaudit.faces.crops import resized

_Tag = ExifTags.Base
_NAME_TAGS = (_Tag.Artist, _Tag.XPAuthor, _Tag.CameraOwnerName)
_CAPTION_TAGS = (
    _Tag.ImageDescription,
    _Tag.UserComment,
    _Tag.Copyright,
    _Tag.XPTitle,
    _Tag.XPComment,
    _Tag.XPKeywords,
    _Tag.XPSubject,
    _Tag.DocumentName,
)
_IPTC_NAMES, _IPTC_CAPTIONS = [(2, 80), (2, 118), (2, 122)], [(2, 5), (2, 25), (2, 105), (2, 116), (2, 120)]
_XMP_NAMES = r"\w+:PersonInImage\w*|\w+:PersonDisplayName|mwg-rs:Name|dc:creator|\w+:OwnerName"
_XMP_CAPTIONS = r"dc:(?:description|title|subject|rights)|photoshop:Headline"
_FULL_NAME = re.compile(r"\b[A-ZÀ-Þ][a-zß-ÿ]+,? [A-ZÀ-Þ][a-zß-ÿ]+\b")

_PICTURE_START = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]|\x89PNG\r\n\x1a\n")
_VIDEO_START = re.compile(rb"\0\0\0.ftyp(?:mp4|isom|qt  )", re.DOTALL)
_BASE64_PICTURE = re.compile(rb"(?:/9j/|iVBORw0KGgo)(?:[A-Za-z0-9+/\s]|&#xA;){100,}")
_UNDECODABLE = (OSError, SyntaxError, ValueError, EOFError, Image.DecompressionBombError)
_MOST_COPIES = 50
_SAME = 12  # grey levels by which a preview may differ locally, through scaling and compression


def exposures_in(path: Path, pixels: np.ndarray, people: Collection[str] = ()) -> list[str]:
    """Which of `preview`, `gps`, `names` and `transparency` the file holds. `people` are `name_key`s."""
    data = path.read_bytes()
    with open_picture(path) as image:
        if image.format != "JPEG":
            image.load()  # metadata may follow the pixels
        exif = image.getexif()
        texts = {
            key.lower(): _text(value)
            for key, value in image.info.items()
            if isinstance(key, str) and isinstance(value, str | bytes)
        }
        # ImageMagick keeps a PNG's metadata as hexadecimal text.
        profiles = [
            value.split("\n", 3)[-1] for key, value in texts.items() if key.startswith("raw profile type")
        ]
        with suppress(ValueError):
            data += b"".join(map(bytes.fromhex, profiles))
        xmp = texts.get("xmp", "") + texts.get("xml:com.adobe.xmp", "") + _text(exif.get(_Tag.XMLPacket, ""))
        place = exif.get_ifd(ExifTags.IFD.GPSInfo)
        found = {
            "gps": ExifTags.GPS.GPSLatitude in place or "GPSLatitude" in xmp,
            "names": _names_someone(image, texts, xmp, people),
            "transparency": _hides_pixels(image),
            "preview": _holds_more(image, data)
            or any(
                not _shows_no_more(copy, pixels)
                for copy in islice(_copies(image, data + xmp.encode()), _MOST_COPIES)
            ),
        }
    return [kind for kind, present in found.items() if present]


def _text(value: object) -> str:
    """Dropping the zeros also reads the UTF-16 of Windows's tags."""
    if isinstance(value, list):
        return " ".join(map(_text, value))
    return (
        (value.decode(errors="ignore") if isinstance(value, bytes) else str(value)).replace("\0", "").strip()
    )


def _names_someone(image: Image.Image, texts: dict[str, str], xmp: str, people: Collection[str]) -> bool:
    """Anything in a field meant for names, or a caption with a gallery's name or what looks like a full one."""
    exif = image.getexif()
    tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    iptc = IptcImagePlugin.getiptcinfo(cast(ImageFile.ImageFile, image)) or {}

    def fields(
        exif_tags: tuple[int, ...], records: list[tuple[int, int]], keys: tuple[str, ...], pattern: str
    ) -> str:
        elements = [
            re.sub("<[^>]*>", " ", body)
            for _, body in re.findall(rf"<({pattern})\b[^>]*>(.*?)</\1>", xmp, re.DOTALL)
        ]
        attributes = re.findall(rf"""(?:{pattern})=["']([^"']*)""", xmp)
        values = [*(tags.get(tag, "") for tag in exif_tags), *(iptc.get(record, "") for record in records)]
        return " ".join(
            [*map(_text, values), *(texts.get(key, "") for key in keys), *elements, *attributes]
        ).strip()

    captions = fields(
        _CAPTION_TAGS, _IPTC_CAPTIONS, ("comment", "description", "title", "copyright"), _XMP_CAPTIONS
    )
    words = "_" + name_key(re.sub(r"\W", " ", captions)) + "_"
    return bool(
        fields(_NAME_TAGS, _IPTC_NAMES, ("author", "artist", "person", "name"), _XMP_NAMES)
        or _FULL_NAME.search(captions)
        or (captions and any(f"_{name}_" in words for name in people if not name.isdigit()))
    )


def _hides_pixels(image: Image.Image) -> bool:
    if not image.has_transparency_data:
        return False
    rgba = np.asarray(image.convert("RGBA"))
    near = np.ones((3, 3), np.uint8)
    unseen = cv2.erode((rgba[..., 3] < 128).astype(np.uint8), near) > 0
    varies = cv2.morphologyEx(np.ascontiguousarray(rgba[..., :3]), cv2.MORPH_GRADIENT, near).max(axis=2) > 4
    return int((unseen & varies).sum()) >= 32


def _holds_more(image: Image.Image, data: bytes) -> bool:
    """Content that cannot be compared with the picture: HEIF thumbnails, a motion photo's video, or what is left
    of a longer PNG that was overwritten in place."""
    leftover = image.format == "PNG" and b"IDAT" in data.partition(b"\0\0\0\0IEND")[2]
    return bool(
        image.info.get("thumbnails")
        or image.info.get("depth_images")
        or leftover
        or _VIDEO_START.search(data, 8)
    )


def _copies(image: Image.Image, data: bytes) -> Iterator[np.ndarray]:
    """Other frames and pages, and every JPEG or PNG inside the file, whichever tag or trailer holds it."""
    for frame in range(1, getattr(image, "n_frames", 1)):
        image.seek(frame)
        yield np.asarray(image.convert("RGB"))
    encoded = (re.sub(rb"&#xA;|\s", b"", match[0]) for match in _BASE64_PICTURE.finditer(data))
    streams = [base64.b64decode(text + b"A" * (-len(text) % 4)) for text in encoded]
    starts = [match.start() for match in islice(_PICTURE_START.finditer(data, 1), _MOST_COPIES)]
    for stream in chain(streams, (data[start:] for start in starts)):
        with suppress(*_UNDECODABLE), Image.open(io.BytesIO(stream), formats=["JPEG", "PNG"]) as copy:
            yield np.asarray(copy.convert("RGB"))


def _shows_no_more(copy: np.ndarray, pixels: np.ndarray) -> bool:
    """Whether a preview was made from the redacted picture, in any orientation and with or without bars."""
    for turned in (np.rot90(side, turns) for side in (copy, copy[:, ::-1]) for turns in range(4)):
        scale = min(turned.shape[0] / pixels.shape[0], turned.shape[1] / pixels.shape[1])
        height, width = (max(1, round(scale * side)) for side in pixels.shape[:2])
        top, left = (turned.shape[0] - height) // 2, (turned.shape[1] - width) // 2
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
