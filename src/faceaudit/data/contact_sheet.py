"""Many pictures on one, for a person to check by eye."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from faceaudit.data.output import atomic
from faceaudit.data.pictures import Picture, read_fitted
from faceaudit.execution.threads import prefetch

ROWS, TILE = 24, 128
START = ".PNG.*Software.faceaudit"  # how a saved comparison begins
_LINE, _TALLEST = 17, 8


class Tile(NamedTuple):
    pixels: np.ndarray
    title: str = ""
    warning: str = ""  # in red, above the title


def contact_sheet(rows: Sequence[Sequence[Tile]], least_width: int = 0, gap: int = 0) -> Image.Image:
    tiles = [tile for row in rows for tile in row]
    width, height = (max(least_width, *(tile.pixels.shape[axis] for tile in tiles)) + gap for axis in (1, 0))
    captions = [_LINE * max(2 if tile.warning else bool(tile.title) for tile in row) for row in rows]
    sheet = Image.new("RGB", (width * len(rows[0]), height * len(rows) + sum(captions)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    for line, row in enumerate(rows):
        top = line * height + sum(captions[: line + 1])
        for column, (pixels, title, warning) in enumerate(row):
            sheet.paste(Image.fromarray(pixels), (column * width, top))
            pen.text((column * width + 2, top - _LINE + 2), title[-(width // 6) :], "black", font)
            pen.text((column * width + 2, top - 2 * _LINE + 2), warning, "red", font)
    return sheet


def save_comparison(path: Path, columns: Sequence[str], rows: Sequence[Sequence[Picture]]) -> None:
    """A PNG with titled columns, in blocks of eight rows side by side."""
    lines: list[list[Tile]] = [[] for _ in rows[:_TALLEST]]
    fitted = prefetch(lambda row: [read_fitted(picture, (TILE, TILE)) for picture in row], rows)
    for index, row in enumerate(fitted):
        lines[index % _TALLEST] += [
            Tile(pixels, "" if index % _TALLEST else title)
            for title, pixels in zip(columns, row, strict=True)
        ]
    signature = PngInfo()
    signature.add_text("Software", "faceaudit")
    with atomic(path) as draft:
        contact_sheet(lines).save(draft, "PNG", compress_level=1, pnginfo=signature)
