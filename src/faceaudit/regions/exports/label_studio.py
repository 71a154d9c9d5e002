"""Regions from Label Studio, in its JSON, JSON-MIN or CSV. They are in per cent of the picture."""

import json
import math
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from faceaudit.data.pictures import SUFFIXES
from faceaudit.data.tables import TextTable
from faceaudit.errors import InputError
from faceaudit.regions.box_columns import size_text
from faceaudit.regions.box_rows import BoxRow, around, reading

_SHAPE_KEYS = {"x", "points", "rle", "sequence", "vertices"}


class _Shape(BaseModel):
    original_width: int | None = None
    original_height: int | None = None
    x: float = math.nan
    y: float = math.nan
    width: float | None = None
    height: float | None = None
    radiusX: float | None = None
    radiusY: float | None = None
    rotation: float = 0  # degrees clockwise about x and y: a rectangle's top left corner, an ellipse's centre
    points: list[tuple[float, float]] = []

    def row(self, name: str, line: int) -> BoxRow:
        size = size_text(self.original_width, self.original_height)
        if self.rotation and not size:
            raise InputError(
                "a turned box needs `original_width` and `original_height`. Export the full JSON."
            )
        across, down = (
            (side or 1) / 100 if size else 0.01 for side in (self.original_width, self.original_height)
        )
        if self.points:
            points = [(x * across, y * down) for x, y in self.points]
            return BoxRow(name, line, [around(points, not size)], size, not size)
        if self.width is not None and self.height is not None:
            xs, ys = (0.0, self.width), (0.0, self.height)
        elif self.radiusX is not None and self.radiusY is not None:
            xs, ys = (-self.radiusX, self.radiusX), (-self.radiusY, self.radiusY)
        else:
            raise InputError(
                "only a picture's rectangles, ellipses and polygons are read. Draw or export those."
            )
        cosine, sine = math.cos(math.radians(self.rotation)), math.sin(math.radians(self.rotation))
        corners = [
            (
                (self.x + x * cosine) * across - y * down * sine,
                (self.y + y * cosine) * down + x * across * sine,
            )
            for x in xs
            for y in ys
        ]
        return BoxRow(name, line, [around(corners, not size)], size, not size)


def is_label_studio(content: Any) -> bool:
    return isinstance(content, list) and any(
        isinstance(task, dict) and ("data" in task or "annotation_id" in task or _has_size(task))
        for task in content
    )


def read_label_studio_json(path: Path, content: Any) -> list[BoxRow]:
    rows = []
    for line, task in enumerate(content, start=1):
        with reading(f"{path}, task {line}"):
            rows += _rows(task if isinstance(task, dict) else {}, line)
    return rows


def is_label_studio_table(table: TextTable) -> bool:
    return any(cell.startswith("[{") and '"original_width"' in cell for row in table.rows for cell in row)


def read_label_studio_table(table: TextTable) -> list[BoxRow]:
    rows = []
    for cells, line in zip(table.rows, table.lines, strict=True):
        with reading(f"{table.path}, line {line}"):
            try:
                task = [json.loads(cell) if cell.startswith("[{") else cell for cell in cells]
            except ValueError as error:
                raise InputError(f"its regions are not JSON ({error}). Export it again.") from error
            rows += _rows(dict(zip(table.columns, task, strict=True)), line)
    return rows


def _rows(task: Mapping[str, Any], line: int) -> list[BoxRow]:
    data = task["data"] if isinstance(task.get("data"), dict) else task
    drawn = task.get("annotations") or task.get("completions") or task.get("predictions")
    shapes = [_Shape.model_validate(shape) for shape in _shapes(drawn if data is not task else task)]
    # The project chooses the key of its picture.
    names = [one for one in data.values() if isinstance(one, str) and _names_picture(one)]
    rows = [shape.row(names[0] if names else "", line) for shape in shapes]
    if rows and len(set(names)) != 1:
        raise InputError(
            f"it names {len(set(names))} pictures, and boxes need one. Export one picture to a task."
        )
    return rows


def _names_picture(text: str) -> bool:
    """An address may have the name before its query, or in it."""
    return any(PurePosixPath(part).suffix.lower() in SUFFIXES for part in (text, text.partition("?")[0]))


def _shapes(part: Any) -> Iterator[dict[str, Any]]:
    """The full JSON has each under `value`, with the picture's size beside that."""
    if isinstance(part, list):
        for one in part:
            yield from _shapes(one)
    elif isinstance(part, dict):
        flat = part | part["value"] if isinstance(part.get("value"), dict) else part
        if flat.keys() & _SHAPE_KEYS:
            yield flat
        else:
            yield from _shapes(part["result"] if "result" in part else list(part.values()))


def _has_size(task: dict[str, Any]) -> bool:
    return any("original_width" in shape or "rectanglelabels" in shape for shape in _shapes(task))
