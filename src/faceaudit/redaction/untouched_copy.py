"""Copying a picture that has nothing to hide, without its metadata and without encoding it again."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from faceaudit.data.containers import FileBlock, container_of, holds_colours, with_blocks
from faceaudit.data.decoding import DECODERS, UNDECODABLE, orientation_of, shown
from faceaudit.inspection.metadata import previews
from faceaudit.inspection.metadata.picture_fields import picture_fields

_DIM = 64  # under this, a picture of 16 bits may hold much that its upper 8, which were searched, do not show


def untouched_copy(path: Path, pixels: np.ndarray, suffix: str, upright: bool) -> bytes | None:
    """None unless it is shown to hold just these pixels. With `upright`, it may not lean on a tag to be turned."""
    data = path.read_bytes()
    orientation, _ = orientation_of(path)
    if orientation != 1 and (upright or container_of(data) != "JPEG"):
        return None
    data = with_blocks(data, lambda block: holds_colours(block) or _is_jfif(block))
    if orientation != 1:
        data = _with_orientation(data, orientation)
    with suppress(*UNDECODABLE), Image.open(io.BytesIO(data), formats=DECODERS) as image:
        plain = (
            image.format == Image.registered_extensions()[suffix.lower()]
            and container_of(data) is not None
            and getattr(image, "n_frames", 1) == 1
            and not (image.mode[0] in "IF" and pixels.max() < _DIM)
        )
        if plain and np.array_equal(shown(image), pixels) and not _holds_more(data, image):
            return data
    return None


def _holds_more(data: bytes, image: Image.Image) -> bool:
    fields = (one for one in picture_fields(data, 0) if one.value and one.name != "EXIF Orientation")
    others = previews.pictures_in(data, skip=1)
    return any(True for part in (fields, others) for _ in part) or previews.hides_pixels(image)


def _is_jfif(block: FileBlock) -> bool:
    """Its header tells a decoder the colour space. A longer one holds a thumbnail."""
    return block.kind == "APP0" and block.body.startswith(b"JFIF\0") and len(block.body) <= 14


def _with_orientation(jpeg: bytes, orientation: int) -> bytes:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    body = exif.tobytes()
    return jpeg[:2] + b"\xff\xe1" + (len(body) + 2).to_bytes(2) + body + jpeg[2:]
