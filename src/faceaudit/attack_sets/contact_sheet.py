"""One picture that shows a set's first tuples, for a person to check by eye."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from PIL.PngImagePlugin import PngInfo

from faceaudit.data.output import atomic
from faceaudit.data.pictures import Picture, read_fitted

ROWS, TILE = 24, 128
START = ".PNG.*Software.faceaudit"  # how a saved sheet begins
_HEADER, _GAP, _TALLEST = 22, 16, 8


def draw_sheet(path: Path, columns: Sequence[str], rows: Sequence[Sequence[Picture]]) -> None:
    """A row per tuple and a column per value, in blocks of eight rows side by side."""
    blocks, width = -(-len(rows) // _TALLEST), len(columns) * TILE + _GAP
    sheet = Image.new("RGB", (blocks * width - _GAP, _HEADER + min(len(rows), _TALLEST) * TILE), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(13)
    for index, row in enumerate(rows):
        block, line = divmod(index, _TALLEST)
        for column, (title, picture) in enumerate(zip(columns, row, strict=True)):
            left = block * width + column * TILE
            sheet.paste(Image.fromarray(read_fitted(picture, (TILE, TILE))), (left, _HEADER + line * TILE))
            if not line:
                draw.text((left + 3, 3), title[:18], "black", font)
    signature = PngInfo()
    signature.add_text("Software", "faceaudit")
    with atomic(path) as draft:
        sheet.save(draft, "PNG", compress_level=1, pnginfo=signature)
