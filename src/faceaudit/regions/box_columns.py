"""What the columns of a table of boxes mean. Where tools give one header two meanings, the table is refused."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from faceaudit.data.people import whole_number
from faceaudit.data.tables import TextTable
from faceaudit.errors import InputError, some
from faceaudit.regions.geometry import Box

type _Form = Literal["corners", "corner and size", "centre and size"]

_LEFT, _TOP = ("x1", "xmin", "x_min", "left", "bbox_x"), ("y1", "ymin", "y_min", "top", "bbox_y")
_RIGHT, _BOTTOM = ("x2", "xmax", "x_max", "right"), ("y2", "ymax", "y_max", "bottom")
_WIDTH = ("bbox_width", "bbox_w", "box_width", "w", "width")
_HEIGHT = ("bbox_height", "bbox_h", "box_height", "h", "height")
_CENTRE = ("{}_center", "{}_centre", "center_{}", "centre_{}", "c{}", "{}c")
_LAYOUTS: list[tuple[_Form, Sequence[Sequence[str]]]] = [
    ("corners", (_LEFT, _TOP, _RIGHT, _BOTTOM)),
    ("corners", (("x0",), ("y0",), ("x1",), ("y1",))),
    ("corner and size", (_LEFT, _TOP, _WIDTH, _HEIGHT)),
    ("centre and size", (*([name.format(axis) for name in _CENTRE] for axis in "xy"), _WIDTH, _HEIGHT)),
]
HEADERS = {name for _, columns in _LAYOUTS for names in columns for name in names}
NO_FACE = "none"  # in place of a box, it says that somebody looked and the picture shows no face
_EMPTY = ("na", "nan", "<na>", "null")  # as R, pandas and databases write it


@dataclass(frozen=True)
class BoxColumns:
    form: _Form
    cells: list[list[str]]  # four for each row
    sizes: list[str]  # of each row's picture, if it says
    shares: bool  # of the picture, and not pixels

    @classmethod
    def of(cls, table: TextTable) -> Self:
        form, used = _layout(table)
        # A person's `?` or `-` may stand for a face with no box yet, so only a program's empty cell is blank.
        cells = [
            ["" if cell.casefold() in _EMPTY else cell for cell in row]
            for row in zip(*map(table.column, used), strict=True)
        ]
        sizes = _sizes(table, used, cells)
        numbers = (number for row in cells for cell in row if (number := _number(cell)) is not None)
        small = all(number <= 1.05 for number in numbers)
        return cls(form, cells, sizes, small and (any(sizes) or form == "centre and size"))

    def box(self, row: int) -> Box:
        cells = self.cells[row]
        # A box may start at 1.234, but no face ends there. Beside a size, nothing tells.
        grouped = [cell for cell in cells if "," in cell and re.search(r",\d{3}$", cell)]
        ends = cells[2:] if self.form == "corners" else cells
        grouped += [cell for cell in ends if "." in cell and re.fullmatch(r"[1-9]\.\d{3}", cell)]
        if grouped and not self.shares:
            raise InputError(f"`{grouped[0]}` may be thousands. Write pixels with no separator.")
        numbers = [number for number in map(_number, cells) if number is not None]
        if len(numbers) < 4:
            raise InputError(
                f"`{', '.join(cells)}` is not four numbers. Give the box's {self.form} in pixels."
            )
        x, y, across, down = numbers
        if self.form == "centre and size":
            x, y = x - across / 2, y - down / 2
        return (x, y, across, down) if self.form == "corners" else (x, y, x + across, y + down)


def _layout(table: TextTable) -> tuple[_Form, list[str]]:
    if (angle := table.find("rotation", "angle")) and any(map(_number, table.column(angle))):
        raise InputError(
            f"{table.path} turns boxes by `{angle}`, which tools do about different points. Give upright boxes."
        )
    if table.find("x3") and table.find("y3"):
        raise InputError(
            f"{table.path} has more than two corners to a box. Give x1, y1, x2, y2 around them all."
        )
    # Where one of the corners' columns is missing, `width` may well be the picture's.
    for form, columns in _LAYOUTS[:1] if table.find(*_RIGHT, *_BOTTOM) else _LAYOUTS:
        if len(used := [key for names in columns if (key := table.find(*names))]) == 4:
            return form, used
    if table.find("x") and table.find("y") and table.find(*_WIDTH):
        raise InputError(
            f"In {table.path}, `x` and `y` may be a box's top left corner or its centre, in pixels or per cent. "
            "Give pixels, and rename them `left` and `top`, or `x_center` and `y_center`."
        )
    raise InputError(
        f"{table.path} has no columns `x1`, `y1`, `x2` and `y2`, only {some(table.columns, 8)}. Add or rename them."
    )


def _sizes(table: TextTable, used: list[str], cells: list[list[str]]) -> list[str]:
    """Beside a whole box, `width` and `height` are the picture's, unless they repeat the box's."""
    names = [table.find(f"image_{side}", f"img_{side}", side) for side in ("width", "height")]
    if not (names[0] and names[1]) or names[0] in used:
        return [""] * len(cells)
    pairs = list(zip(table.column(names[0]), table.column(names[1]), strict=True))

    def repeats(row: list[str], pair: tuple[str, str]) -> bool:
        x1, y1, x2, y2, width, height = (_number(cell) or 0 for cell in (*row, *pair))
        return not x2 or max(abs(x2 - x1 - width), abs(y2 - y1 - height)) <= 1

    if names[0] == "width" and all(map(repeats, cells, pairs, strict=True)):
        return [""] * len(cells)
    return [size_text(*map(whole_number, pair)) for pair in pairs]


def size_text(width: int | None, height: int | None) -> str:
    return f"{width}×{height}" if width and height else ""


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None
