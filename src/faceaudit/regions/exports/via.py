"""Regions from the VGG Image Annotator, versions 1 and 2, in its CSV or JSON."""

import math
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from faceaudit.data.tables import TextTable
from faceaudit.errors import InputError
from faceaudit.regions.box_rows import FILE_HEADERS, BoxRow, around, reading
from faceaudit.regions.region import Region

SHAPES = "region_shape_attributes"  # the CSV's column
_PROJECT = "_via_img_metadata"


class _Shape(BaseModel):
    """In pixels."""

    name: str = ""
    x: float = math.nan
    y: float = math.nan
    width: float = math.nan
    height: float = math.nan
    cx: float = math.nan
    cy: float = math.nan
    r: float = math.nan
    rx: float = math.nan
    ry: float = math.nan
    theta: float = 0  # radians
    all_points_x: list[float] = []
    all_points_y: list[float] = []

    def region(self) -> Region:
        if self.name == "rect":
            return around([(self.x, self.y), (self.x + self.width, self.y + self.height)])
        if self.name in ("circle", "ellipse"):
            rx, ry = (self.r, self.r) if self.name == "circle" else (self.rx, self.ry)
            cosine, sine = math.cos(self.theta), math.sin(self.theta)
            across, down = math.hypot(rx * cosine, ry * sine), math.hypot(rx * sine, ry * cosine)
            return around([(self.cx - across, self.cy - down), (self.cx + across, self.cy + down)])
        if len(self.all_points_x) == len(self.all_points_y) > 0:
            return around(zip(self.all_points_x, self.all_points_y, strict=True))
        raise InputError(f"a `{self.name}` has no area to cover. Draw a rectangle there, or remove it.")


class _Region(BaseModel):
    shape_attributes: _Shape


class _File(BaseModel):
    filename: str
    regions: list[_Region] | dict[str, _Region]  # version 1 numbers them


def is_via(content: Any) -> bool:
    return isinstance(content, dict) and any(
        isinstance(file, dict) and "regions" in file for file in content.get(_PROJECT, content).values()
    )


def read_via_json(path: Path, content: Any) -> list[BoxRow]:
    rows = []
    for line, (key, stored) in enumerate(content.get(_PROJECT, content).items(), start=1):
        with reading(f"{path}, {key}"):
            file = _File.model_validate(stored)
            regions = file.regions.values() if isinstance(file.regions, dict) else file.regions
            rows.append(
                BoxRow(file.filename, line, [one.shape_attributes.region() for one in regions] or None)
            )
    return rows


def read_via_table(table: TextTable) -> list[BoxRow]:
    rows = []
    for name, cell, line in zip(table.column(*FILE_HEADERS), table.column(SHAPES), table.lines, strict=True):
        with reading(f"{table.path}, line {line}"):
            shape = _Shape.model_validate_json(cell or "{}")
            rows.append(BoxRow(name, line, [shape.region()] if shape.model_fields_set else None))
    return rows
