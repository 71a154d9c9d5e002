"""Telling a folder's photos from its masks and annotations."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from faceaudit.data.files import files_below, is_notice, name_key
from faceaudit.data.tables import read_text
from faceaudit.datasets.carrying import Annotated, Annotations
from faceaudit.datasets.coco import Coco
from faceaudit.datasets.layout import PictureIndex
from faceaudit.datasets.lists import PictureList
from faceaudit.datasets.masks import find_masks
from faceaudit.datasets.voc import Voc
from faceaudit.datasets.yolo import ClassList, Labels, Settings
from faceaudit.errors import InputError
from faceaudit.regions.region import FACE, PERSON, TEXT

_SUFFIXES = (".yaml", ".yml", ".names", ".txt", ".xml", ".json")
# The names of the classes that are covered as each kind of region.
_CLASSES = {
    FACE: re.compile(r"(human_?)?faces?"),
    TEXT: re.compile(r"((vehicle|car)_)?(licen[cs]e|number|registration)_?plates?|licen[cs]e"),
    PERSON: re.compile(r"persons?|people|pedestrians?|riders?|humans?|man|woman|child|boy|girl"),
}
_FEW_CLASSES = 12  # among more, a `plate` may well be a dish


@dataclass(frozen=True)
class Dataset:
    photos: list[Path]
    masks: Mapping[Path, Path | None] = field(default_factory=dict)  # each with its photo
    annotations: Sequence[Annotations] = ()
    unclear: Sequence[str] = ()  # why some annotations could not be used

    @classmethod
    def read(cls, root: Path, pictures: Sequence[Path]) -> Self:
        texts = [path for path in files_below(root) if path.suffix.lower() in _SUFFIXES]
        index = PictureIndex(root, pictures)
        masks = find_masks(root, pictures, index)
        annotations: list[Annotations] = []
        classes: dict[Path, ClassList | Settings] = {}
        unclear = []
        # The names of the classes come first, since labels are read by them.
        for path in sorted(
            texts, key=lambda path: (path.suffix == ".txt", path.stem not in ("classes", "labels"))
        ):
            picture = next((one for one in index.beside(path) if one not in masks), None)
            nearest = next((classes[folder] for folder in path.parents if folder in classes), None)
            try:
                found = _parsed(path, picture, index, nearest)
            except InputError as error:
                unclear.append(str(error))
                continue
            annotations += [found] if found else []
            if isinstance(found, ClassList | Settings):
                classes.setdefault(path.parent, found)
        return cls([path for path in pictures if path not in masks], masks, annotations, unclear)

    @property
    def is_annotated(self) -> bool:
        return bool(self.masks or self.annotations)

    def to_cover(self) -> dict[Path, list[tuple[str, Annotated]]]:
        """The annotations of faces, plates and people in each photo, with their kind of region."""
        labels = {label for own in self.annotations for label in own.labels if not label.isdigit()}
        kinds = {
            label: kind
            for label in labels
            for kind, own in _CLASSES.items()
            if own.fullmatch(name_key(label))
        }
        if len(labels) <= _FEW_CLASSES:
            kinds |= {label: TEXT for label in labels if name_key(label) in ("plate", "plates")}
        found = defaultdict(list)
        for picture, one in (pair for own in self.annotations if kinds for pair in own.boxes()):
            if one.label in kinds:
                found[picture].append((kinds[one.label], one))
        return dict(found)


def _parsed(
    path: Path, picture: Path | None, index: PictureIndex, classes: ClassList | Settings | None
) -> Annotations | None:
    text = None
    with suppress(InputError, OSError):
        text = read_text(path) if path.stat().st_size else ""
    if text is None or (is_notice(path) and not picture):
        return None
    match path.suffix.lower():
        case ".yaml" | ".yml":
            return Settings.parse(path, text)
        case ".json":
            return Coco.parse(path, text, index)
        case ".xml":
            return Voc.parse(path, text, index, picture)
    labels = Labels.parse(path, text, picture, classes) if picture or text.strip() else None
    return labels or ClassList.parse(path, text) or PictureList.parse(path, text, index)
