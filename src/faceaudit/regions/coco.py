"""Boxes in COCO's JSON, as labelling tools export them."""

import math
import re
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from faceaudit.data.files import opening
from faceaudit.data.tables import TextTable, read_text
from faceaudit.errors import InputError
from faceaudit.regions.geometry import Box


class _Image(BaseModel):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Annotation(BaseModel):
    image_id: int | str
    bbox: tuple[float, float, float, float]
    score: float | None = None
    attributes: dict[str, Any] | list[Any] | None = None

    @property
    def corners(self) -> Box:
        """CVAT stores a turned box upright, with its angle. This holds all of it."""
        left, top, width, height = self.bbox
        degrees = self.attributes.get("rotation") if isinstance(self.attributes, dict) else 0
        angle = math.radians(degrees) if isinstance(degrees, int | float) else 0
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        x, y = left + width / 2, top + height / 2
        across, down = (width * cosine + height * sine) / 2, (width * sine + height * cosine) / 2
        return x - across, y - down, x + across, y + down


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def is_json(path: Path) -> bool:
    return opening(path).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n")[:1] in (b"{", b"[")


def read_coco(path: Path) -> TextTable:
    """As a table of boxes, whatever their categories. A row's line is its annotation's place in the file."""
    try:
        coco = _Coco.model_validate_json(read_text(path))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{path} is not COCO JSON ({'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}). It needs "
            "`images` with `id` and `file_name`, and `annotations` with `image_id` and `bbox`."
        ) from error
    images = {str(image.id): image for image in coco.images}
    rows = []
    if len(images) < len(coco.images) or not images.keys() >= {str(one.image_id) for one in coco.annotations}:
        raise InputError(
            f"In {path}, an annotation's `image_id` belongs to no image, or to several. Export it again."
        )
    if not coco.annotations:
        raise InputError(f"{path} holds no annotation. Export it again with its boxes.")
    for one in coco.annotations:
        image = images[str(one.image_id)]
        name = re.sub(r"^(?:\.[/\\])?images[/\\]", "", image.file_name)  # the export's own folder
        corners = (f"{corner:.2f}" for corner in one.corners)
        size = f"{image.width}×{image.height}" if image.width and image.height else ""
        rows.append([name, *corners, "" if one.score is None else f"{one.score:.2f}", size])
    return TextTable(
        path, ["file", "x1", "y1", "x2", "y2", "score", "drawn_on"], rows, list(range(1, len(rows) + 1))
    )
