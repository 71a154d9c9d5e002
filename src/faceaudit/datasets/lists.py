"""Lists of the pictures in a split: YOLO's `train.txt`, and Pascal VOC's `ImageSets`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from faceaudit.datasets.carrying import Annotations, Carrier
from faceaudit.datasets.layout import PictureIndex, spelt

_LINE = re.compile(r"(.+?)(\s+-?\d{1,5})?")  # VOC adds whether the class is present, and ImageNet the class


@dataclass(frozen=True)
class PictureList(Annotations):
    path: Path
    rows: list[tuple[str, Path, str]]  # a picture's name as given, the picture, and what follows the name

    @classmethod
    def parse(cls, path: Path, text: str, index: PictureIndex) -> Self | None:
        lines = [line for given in text.splitlines() if (line := _LINE.fullmatch(given.strip()))]
        rows = [
            (line[1], found[0], line[2] or "")
            for line in lines
            if len(found := index.named(line[1], path)) == 1
        ]
        return cls(path, rows) if 2 * len(rows) > len(lines) else None

    def carried(self, carrier: Carrier) -> str:
        released = (row for row in self.rows if row[1] in carrier.places)
        lines = [f"{self._name(name, picture, carrier)}{rest}\n" for name, picture, rest in released]
        return "".join(sorted(lines) if carrier.coded else lines)

    def _name(self, name: str, picture: Path, carrier: Carrier) -> str:
        if spelt(name).name == picture.stem:
            return carrier.respelt(name, picture).removesuffix(carrier.places[picture].suffix)
        if not re.match(r"[/\\~]|\w:", name):
            return carrier.respelt(name, picture)
        here = "/".join(map(carrier.part, self.path.parent.relative_to(carrier.root).parts))
        return f"./{spelt(os.path.relpath(carrier.places[picture], here or '.'))}"
