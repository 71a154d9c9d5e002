"""Boxes in COCO's JSON, as labelling tools export them."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from faceaudit.errors import InputError
from faceaudit.regions.box_columns import size_text
from faceaudit.regions.box_rows import BoxRow, around, reading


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
    def corners(self) -> list[tuple[float, float]]:
        """CVAT stores a turned box upright, with its angle. This holds all of it."""
        left, top, width, height = self.bbox
        degrees = self.attributes.get("rotation") if isinstance(self.attributes, dict) else 0
        angle = math.radians(degrees) if isinstance(degrees, int | float) else 0
        cosine, sine = abs(math.cos(angle)), abs(math.sin(angle))
        x, y = left + width / 2, top + height / 2
        across, down = (width * cosine + height * sine) / 2, (width * sine + height * cosine) / 2
        return [(round(x + way * across, 2), round(y + way * down, 2)) for way in (-1, 1)]


class _Coco(BaseModel):
    images: list[_Image]
    annotations: list[_Annotation]


def read_coco(path: Path, content: object) -> list[BoxRow]:
    """Whatever their categories. A row's line is its annotation's place in the file."""
    try:
        coco = _Coco.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{path} is not COCO JSON ({'.'.join(map(str, problem['loc'])) or 'the file'}: {problem['msg']}), nor "
            "Label Studio's or VIA's. COCO needs `images` with `id` and `file_name`, and `annotations` with "
            "`image_id` and `bbox`."
        ) from error
    images = {str(image.id): image for image in coco.images}
    if len(images) < len(coco.images) or not images.keys() >= {str(one.image_id) for one in coco.annotations}:
        raise InputError(
            f"In {path}, an annotation's `image_id` belongs to no image, or to several. Export it again."
        )
    rows = []
    for line, one in enumerate(coco.annotations, start=1):
        image = images[str(one.image_id)]
        score = round(one.score, 2) if one.score is not None and 0 <= one.score <= 1 else None
        with reading(f"{path}, annotation {line}"):
            region = replace(around(one.corners), score=score)
        rows.append(BoxRow(image.file_name, line, [region], size_text(image.width, image.height)))
    return rows
