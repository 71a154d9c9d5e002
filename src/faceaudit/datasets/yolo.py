"""YOLO's files: a text file of labels for each picture, the names of the classes, and `data.yaml`."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from faceaudit.datasets.carrying import Annotated, Annotations, Carrier
from faceaudit.datasets.layout import spelt
from faceaudit.errors import InputError
from faceaudit.regions.exports.yolo import labelled_region

_NUMBER = r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_LINE = re.compile(rf"\d{{1,5}}(\.0+)?( {_NUMBER}){{4,}}")
_CLASS_LIST = re.compile(r"(classes|labels)\.txt|.+\.names")
_SPLITS = ("train", "val", "valid", "test", "minival")


@dataclass(frozen=True)
class ClassList(Annotations):
    path: Path
    names: list[str]

    @classmethod
    def parse(cls, path: Path, text: str) -> Self | None:
        names = [line.strip() for line in text.rstrip().splitlines()]
        fits = _CLASS_LIST.fullmatch(path.name) and not any(
            len(name) > 80 or _LINE.fullmatch(name) for name in names
        )
        return cls(path, names) if fits and names else None

    @property
    def labels(self) -> list[str]:
        return self.names

    def carried(self, carrier: Carrier) -> str:
        return "".join(f"{name}\n" for name in self.names)


@dataclass(frozen=True)
class Settings(Annotations):
    """`data.yaml`. Its comments are not carried, nor `download`, which is a script."""

    path: Path
    content: dict[Any, Any]

    @classmethod
    def parse(cls, path: Path, text: str) -> Self | None:
        with suppress(yaml.YAMLError, RecursionError):
            content = yaml.safe_load(text)
            if isinstance(content, dict) and isinstance(content.get("names"), list | dict):
                settings = cls(path, content)
                return (
                    settings if all(isinstance(name, str | int) for name in settings.names.values()) else None
                )
        return None

    @property
    def names(self) -> dict[Any, Any]:
        names = self.content["names"]
        return names if isinstance(names, dict) else dict(enumerate(names))

    @property
    def labels(self) -> list[str]:
        return [str(part) for pair in self.names.items() for part in pair]

    def carried(self, carrier: Carrier) -> str:
        kept = {}
        for key, value in self.content.items():
            if key in _SPLITS and value:
                places = [
                    self._place(str(one), carrier) for one in (value if isinstance(value, list) else [value])
                ]
                kept[key] = places if isinstance(value, list) else places[0]
            elif key == "names" or (key == "path" and value == "."):
                kept[key] = value
            elif key != "path" and value and (own := carrier.harmless(str(key), value)):
                kept[key] = own
        return str(yaml.safe_dump(kept, sort_keys=False, allow_unicode=True))

    def _place(self, name: str, carrier: Carrier) -> str:
        """Of a folder or a list of pictures, from this file's folder, which readers start at when given no `path`."""
        given, here = spelt(name), self.path.parent
        if given.parts[:1] != ("..",):  # as Roboflow writes, and readers expect
            whole = (spelt(str(self.content.get("path") or "")) / given).parts
            ends = (folder.joinpath(*whole[n:]) for n in range(len(whole)) for folder in (here, carrier.root))
            inside = (
                one for one in ends if one.exists() and one.resolve().is_relative_to(carrier.root.resolve())
            )
            given = spelt(os.path.relpath(next(inside, here / given.name), here))
        last = (
            f"{carrier.part(given.stem)}.txt" if given.suffix == ".txt" else carrier.part(given.name or ".")
        )
        return "/".join([*map(carrier.part, given.parts[:-1]), last])


@dataclass(frozen=True)
class Labels(Annotations):
    """Their shares are of the upright picture, as Ultralytics reads them, so no turn changes them."""

    path: Path
    lines: Sequence[str]
    classes: ClassList | Settings | None
    picture: Path | None
    of_one_picture = True

    @classmethod
    def parse(
        cls, path: Path, text: str, picture: Path | None, classes: ClassList | Settings | None
    ) -> Self | None:
        lines = [" ".join(line.split()) for line in text.splitlines() if line.strip()]
        return cls(path, lines, classes, picture) if all(map(_is_label, lines)) else None

    def boxes(self) -> Iterator[tuple[Path, Annotated]]:
        if not (self.picture and self.classes):
            return
        names = (
            self.classes.names if isinstance(self.classes, Settings) else dict(enumerate(self.classes.names))
        )
        keypoints = isinstance(self.classes, Settings) and "kpt_shape" in self.classes.content
        for line in self.lines:
            with suppress(InputError):
                label = str(names.get(int(float(line.split()[0])), ""))
                yield self.picture, Annotated(label, labelled_region(line, keypoints).box, (1, 1))

    def carried(self, carrier: Carrier) -> str:
        if self.picture and self.lines:
            carrier.turn(self.picture, None)
        return "".join(f"{line}\n" for line in self.lines)


def _is_label(line: str) -> bool:
    """A sixth number may be a track's, and a keypoint's visibility goes up to 2."""
    numbers = list(map(float, line.split()[1:])) if _LINE.fullmatch(line) else []
    return bool(numbers) and all(
        -0.1 <= number <= 2 for number in (numbers[:4] if len(numbers) == 5 else numbers)
    )
