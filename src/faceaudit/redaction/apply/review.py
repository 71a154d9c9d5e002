"""Sheets on which to check a redaction by eye."""

import io
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from faceaudit.data.contact_sheet import Tile, contact_sheet
from faceaudit.faces.crops import resized
from faceaudit.faces.geometry import Box

_SIDE, _COLUMNS = 400, 5
PER_SHEET = 4 * _COLUMNS


def tile(pixels: np.ndarray, boxes: Sequence[Box]) -> np.ndarray:
    """A small copy of a redacted picture with the faces' boxes drawn in, so that what is left stands out."""
    scale = min(1.0, _SIDE / max(pixels.shape[:2]))
    step = max(1, int(0.5 / scale))  # skipping rows first is much faster than averaging them all
    size = (max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale)))
    small = resized(pixels[::step, ::step].copy(), size)
    for x1, y1, x2, y2 in (np.array(boxes).reshape(-1, 4) * scale).clip(-1, _SIDE).astype(int).tolist():
        cv2.rectangle(small, (x1, y1), (x2, y2), (0, 220, 0))
    return small


def sheet(tiles: Sequence[tuple[Path, str, np.ndarray]]) -> bytes:
    """A JPEG of tiles, each with its name and any warning."""
    titled = [Tile(pixels, ascii(name.as_posix())[1:-1], warning) for name, warning, pixels in tiles]
    rows = [titled[start : start + _COLUMNS] for start in range(0, len(titled), _COLUMNS)]
    content = io.BytesIO()
    contact_sheet(rows, least_width=160, gap=4).save(content, "JPEG", quality=85)
    return content.getvalue()
