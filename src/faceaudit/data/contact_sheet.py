"""Many pictures on one, for a person to check by eye."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from faceaudit.data.output import atomic
from faceaudit.data.pictures import Picture, read_fitted
from faceaudit.execution.threads import prefetch

ROWS, TILE = 24, 128
START = ".PNG.*Software.faceaudit"  # how a saved comparison begins
_LINE, _TALLEST = 17, 8


def save_comparison(path: Path, columns: Sequence[str], rows: Sequence[Sequence[Picture]]) -> None:
    """A PNG with titled columns, in blocks of eight rows side by side."""
    titles = [*columns] * math.ceil(len(rows) / _TALLEST)
    sheet = Image.new("RGB", (TILE * len(titles), _LINE + TILE * min(len(rows), _TALLEST)), "white")
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(11)
    for column, title in enumerate(titles):
        pen.text((column * TILE + 2, 2), title[-(TILE // 6) :], "black", font)
    fitted = prefetch(lambda row: [read_fitted(picture, (TILE, TILE)) for picture in row], rows)
    for index, row in enumerate(fitted):
        block, line = divmod(index, _TALLEST)
        sheet.paste(Image.fromarray(np.hstack(row)), (TILE * block * len(columns), _LINE + TILE * line))
    signature = PngInfo()
    signature.add_text("Software", "faceaudit")
    with atomic(path) as draft:
        sheet.save(draft, "PNG", compress_level=1, pnginfo=signature)
