"""COCO's JSON: boxes, outlines, run-length masks, keypoints and panoptic segments."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from faceaudit.datasets.carrying import Annotated, Annotations, Carrier, Turn, is_number
from faceaudit.datasets.layout import PictureIndex, spelt
from faceaudit.errors import InputError

type Record = dict[str, Any]

_IDS = ("id", "image_id", "category_id")
_NUMBERS = (
    "width", "height", "area", "iscrowd", "bbox", "keypoints", "num_keypoints", "score", "skeleton", "color",
)  # fmt: skip
_LABELS = ("name", "supercategory", "keypoints")
_LICENCE = re.compile(r"https?://(www\.)?(creativecommons\.org|usa\.gov|flickr\.com/commons)/[\w./-]{0,60}")
_PLAIN_ID = re.compile(r"[\da-f-]{1,40}")
_RUNS = re.compile(r"[0-o]*")


@dataclass(frozen=True)
class Coco(Annotations):
    path: Path
    content: Record
    pictures: dict[Any, Path]  # by id, those that are there
    index: PictureIndex

    @classmethod
    def parse(cls, path: Path, text: str, index: PictureIndex) -> Self | None:
        try:
            content = json.loads(text)
            found = {image["id"]: index.named(image["file_name"], path) for image in content["images"]}
            known = all(one["image_id"] in found for one in content["annotations"])
            if not (
                any(found.values()) and all(isinstance(one, dict) for one in content.get("categories") or ())
            ):
                return None
        except ValueError, RecursionError, TypeError, LookupError, AttributeError:
            return None
        if len(found) < len(content["images"]) or not known:
            raise InputError(f"In {path}, an annotation's `image_id` belongs to no image, or to several.")
        if unclear := next((own for own in found.values() if len(own) > 1), None):
            raise InputError(f"{path} names a picture that may be {unclear[0]} or {unclear[1]}.")
        return cls(path, content, {number: own[0] for number, own in found.items() if own}, index)

    @property
    def _categories(self) -> list[Record]:
        return list(self.content.get("categories") or ())

    @property
    def labels(self) -> list[str]:
        named = (one.get(key) for one in self._categories for key in _LABELS)
        return [str(word) for own in named if own for word in (own if isinstance(own, list) else [own])]

    def boxes(self) -> Iterator[tuple[Path, Annotated]]:
        names = {str(one.get("id")): str(one.get("name")) for one in self._categories}
        sizes = {image["id"]: _size(image) for image in self.content["images"]}
        for one in self.content["annotations"]:
            if one["image_id"] in self.pictures and (box := _corners(one.get("bbox"))):
                label = names.get(str(one.get("category_id")), "")
                yield self.pictures[one["image_id"]], Annotated(label, box, sizes[one["image_id"]])

    def carried(self, carrier: Carrier) -> str:
        given = [
            image for image in self.content["images"] if self.pictures.get(image["id"]) in carrier.places
        ]
        if carrier.coded:  # an id, and the order, would lead back to the old name
            given.sort(key=lambda image: carrier.places[self.pictures[image["id"]]])
        renumbered = carrier.coded or not all(_PLAIN_ID.fullmatch(str(image["id"])) for image in given)
        ids = {image["id"]: n if renumbered else image["id"] for n, image in enumerate(given, start=1)}
        turns = {image["id"]: carrier.turn(self.pictures[image["id"]], _size(image)) for image in given}
        images = [
            self._image(image, carrier, turns[image["id"]]) | {"id": ids[image["id"]]} for image in given
        ]
        annotations = [
            self._annotation(one, carrier, turns[one["image_id"]]) | {"image_id": ids[one["image_id"]]}
            for one in self.content["annotations"]
            if one["image_id"] in ids
        ]
        if carrier.coded:
            annotations.sort(key=lambda one: one["image_id"])
            annotations = [one | {"id": n} for n, one in enumerate(annotations, start=1)]
        licences = self.content.get("licenses")
        carrier.dropped.update(
            self.content.keys() - {"info", "licenses", "categories", "images", "annotations"}
        )
        whole = {
            "info": carrier.harmless("info", self.content.get("info") or {}) or {},
            "licenses": [_licence(one, carrier) for one in licences if isinstance(one, dict)]
            if isinstance(licences, list)
            else [],
            "categories": [_fields(one, carrier, _LABELS) for one in self._categories],
            "images": images,
            "annotations": annotations,
        }
        return json.dumps(whole) + "\n"

    def _image(self, image: Record, carrier: Carrier, turn: Turn | None) -> Record:
        kept = _fields(image, carrier, ("id", "file_name"))
        kept["file_name"] = carrier.respelt(image["file_name"], self.pictures[image["id"]])
        return kept | {"width": image["height"], "height": image["width"]} if turn else kept

    def _annotation(self, one: Record, carrier: Carrier, turn: Turn | None) -> Record:
        kept = _fields(one, carrier, ("image_id", "segmentation", "segments_info", "file_name"))
        if "segmentation" in kept:
            kept["segmentation"] = _segmentation(kept["segmentation"], carrier, turn)
        if "segments_info" in kept:
            parts = kept["segments_info"] if isinstance(kept["segments_info"], list) else ()
            kept["segments_info"] = [
                self._annotation(own, carrier, turn) for own in parts if isinstance(own, dict)
            ]
        if "file_name" in kept:  # of a panoptic mask
            name = str(kept["file_name"])
            masks = [path for path in self.index.named(name, self.path) if path in carrier.places]
            kept["file_name"] = (
                str(spelt(carrier.respelt(name, masks[0])).with_suffix(".png")) if masks else ""
            )
        if turn and (box := _corners(kept.get("bbox"))):
            x1, y1, _, _ = turn.box(box)
            kept["bbox"] = [x1, y1, kept["bbox"][3], kept["bbox"][2]]
        if turn and isinstance(kept.get("keypoints"), list):
            points = batched(kept["keypoints"], 3, strict=True)
            kept["keypoints"] = [
                n for x, y, seen in points for n in (*(turn.point(x, y) if seen else (x, y)), seen)
            ]
        return kept


def _fields(record: Record, carrier: Carrier, own: tuple[str, ...] = ()) -> Record:
    """The format's numbers, the fields that the caller sees to, and what is harmless of the rest."""
    kept = {}
    for key, value in record.items():
        defined = (key in _NUMBERS and _is_numeric(value)) or (
            key in _IDS and _PLAIN_ID.fullmatch(str(value))
        )
        if key in own or defined:
            kept[key] = value
        elif value is not None and (harmless := carrier.harmless(key, value)) is not None:
            kept[key] = harmless
    return kept


def _licence(licence: Record, carrier: Carrier) -> Record:
    """A public licence keeps its address, since most ask for that."""
    return _fields(licence, carrier, ("url",) if _LICENCE.fullmatch(str(licence.get("url"))) else ())


def _segmentation(outline: Any, carrier: Carrier, turn: Turn | None) -> Any:
    if isinstance(outline, list) and _is_numeric(outline):
        if not turn:
            return outline
        return [[n for x, y in batched(one, 2, strict=True) for n in turn.point(x, y)] for one in outline]
    counts, size = (outline.get("counts"), outline.get("size")) if isinstance(outline, dict) else (None, None)
    if not (
        _is_numeric(size) and (_RUNS.fullmatch(counts) if isinstance(counts, str) else _is_numeric(counts))
    ):
        carrier.dropped.update(["segmentation"] if outline else [])
        return []
    runs = {"size": size, "counts": counts}
    return _turned_runs(runs, turn) if turn else runs


def _turned_runs(runs: Record, turn: Turn) -> Record:
    from pycocotools import mask

    if list(runs["size"]) != [turn.height, turn.width]:
        raise ValueError("a mask is not of its picture's size")
    packed: Any = runs if isinstance(runs["counts"], str) else mask.frPyObjects(runs, *runs["size"])
    turned = mask.encode(np.asfortranarray(turn.image(Image.fromarray(mask.decode(packed)))))
    return {"size": turned["size"], "counts": turned["counts"].decode()}


def _is_numeric(value: Any) -> bool:
    return all(map(_is_numeric, value)) if isinstance(value, list) else is_number(value)


def _corners(box: Any) -> tuple[float, float, float, float] | None:
    if not (isinstance(box, list) and len(box) == 4 and all(map(is_number, box))):
        return None
    return box[0], box[1], box[0] + box[2], box[1] + box[3]


def _size(image: Record) -> tuple[float, float] | None:
    size = image.get("width", 0), image.get("height", 0)
    return size if all(is_number(side) and side > 0 for side in size) else None
