"""Pascal VOC: an XML file for each picture."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from faceaudit.datasets.carrying import Annotated, Annotations, Carrier, Turn
from faceaudit.datasets.layout import PictureIndex
from faceaudit.regions.geometry import Box

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_OBJECTS = ("object", "part")
_POSES = ("Unspecified", "Frontal", "Rear", "Left", "Right")


@dataclass(frozen=True)
class Voc(Annotations):
    path: Path
    text: str  # a tree takes ten times the memory
    picture: Path | None
    of_one_picture = True

    @classmethod
    def parse(cls, path: Path, text: str, index: PictureIndex, picture: Path | None) -> Self | None:
        with suppress(ElementTree.ParseError):
            root = ElementTree.fromstring(text := text.lstrip())
            if root.tag == "annotation":
                named = [picture] if picture else index.named(root.findtext("filename") or "", path)
                return cls(path, text, named[0] if len(named) == 1 else None)
        return None

    @property
    def labels(self) -> list[str]:
        root = ElementTree.fromstring(self.text)
        return [one.findtext("name") or "" for tag in _OBJECTS for one in root.iter(tag)]

    def boxes(self) -> Iterator[tuple[Path, Annotated]]:
        root = ElementTree.fromstring(self.text)
        for one in (one for tag in _OBJECTS for one in root.iter(tag)):
            if self.picture and (box := _box(one.find("bndbox"))):
                yield self.picture, Annotated((one.findtext("name") or "").strip(), box, _size(root))

    def carried(self, carrier: Carrier) -> str:
        assert self.picture
        given = ElementTree.fromstring(self.text)
        root = Element("annotation")
        ElementTree.SubElement(root, "filename").text = carrier.places[self.picture].name
        root.extend(
            one for part in given if part.tag != "filename" for one in _kept(part, given.tag, carrier)
        )
        if turn := carrier.turn(self.picture, _size(root)):
            _set_upright(root, turn)
        ElementTree.indent(root)
        return ElementTree.tostring(root, "unicode") + "\n"


def _kept(given: Element, parent: str, carrier: Carrier) -> Iterator[Element]:
    """The element, or nothing, with what is harmless in it."""
    kept, text = Element(given.tag), (given.text or "").strip()
    label = parent in _OBJECTS and (given.tag == "name" or (given.tag == "pose" and text in _POSES))
    if len(given) and carrier.allows(given.tag, ""):
        kept.extend(one for part in given for one in _kept(part, given.tag, carrier))
    elif text and (label or carrier.harmless(f"{parent}.{given.tag}", _value(text)) is not None):
        kept.text = text
    elif len(given):
        carrier.dropped.add(given.tag)
    if len(kept) or kept.text:
        yield kept


def _set_upright(root: Element, turn: Turn) -> None:
    def write(element: Element, values: dict[str, float]) -> None:
        for part in element:
            part.text = f"{values[part.tag]:.10g}" if part.tag in values else part.text

    for element in root.iter():
        numbers = _numbers(element)
        if element.tag == "size":
            write(element, {"width": turn.height, "height": turn.width})
        elif box := _box(element):
            write(element, dict(zip(_CORNERS, turn.box(box), strict=True)))
        # A point is `x` and `y`, and a polygon's are numbered.
        for x, y in ((key, f"y{key[1:]}") for key in numbers if key.rstrip("0123456789") == "x"):
            write(element, dict(zip((x, y), turn.point(numbers[x], numbers[y]), strict=True)))


def _value(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text


def _numbers(element: Element | None) -> dict[str, float]:
    values = {} if element is None else {part.tag: _value(part.text or "") for part in element}
    return {tag: value for tag, value in values.items() if isinstance(value, float)}


def _box(element: Element | None) -> Box | None:
    own = _numbers(element)
    return (own["xmin"], own["ymin"], own["xmax"], own["ymax"]) if own.keys() >= set(_CORNERS) else None


def _size(root: Element) -> tuple[float, float] | None:
    own = _numbers(root.find("size"))
    return (own["width"], own["height"]) if own.get("width") and own.get("height") else None
