"""Sheets on which to check a redaction by eye."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw

from faceaudit.redaction.photos import resized
from faceaudit.redaction.regions import Box

TILE, _COLUMNS, _CAPTION = 400, 5, 16
PER_SHEET = 4 * _COLUMNS


def tile(pixels: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """A small copy of a redacted picture with the faces' boxes drawn in, so that what is left stands out."""
    scale = min(1.0, TILE / max(pixels.shape[:2]))
    step = max(1, int(0.5 / scale))  # skipping rows first is much faster than averaging them all
    size = (max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    small = resized(pixels[::step, ::step].copy(), size)
    for x1, y1, x2, y2 in (np.array(boxes).reshape(-1, 4) * scale).clip(-1, TILE).astype(int).tolist():
        cv2.rectangle(small, (x1, y1), (x2, y2), (0, 220, 0))
    return small


def sheet(tiles: Sequence[tuple[Path, str, np.ndarray]]) -> bytes:
    """A JPEG of tiles, each with its name and, in red, any warning."""
    width, height = (max(160, *(pixels.shape[axis] for _, _, pixels in tiles)) + 4 for axis in (1, 0))
    height += 2 * _CAPTION
    page = Image.new("RGB", (width * min(len(tiles), _COLUMNS), height * -(-len(tiles) // _COLUMNS)), "white")
    pen = ImageDraw.Draw(page)
    for index, (name, warning, pixels) in enumerate(tiles):
        left, top = width * (index % _COLUMNS) + 2, height * (index // _COLUMNS)
        page.paste(Image.fromarray(pixels), (left, top + 2 * _CAPTION))
        pen.text((left, top + 3), warning, "red")
        pen.text((left, top + _CAPTION + 2), ascii(name.as_posix())[1:-1][-(width // 6) :], "black")
    content = io.BytesIO()
    page.save(content, "JPEG", quality=85)
    return content.getvalue()
