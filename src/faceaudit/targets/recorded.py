"""Outputs that the user recorded, for a model that cannot be loaded here."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.photo_labels import FILE_COLUMNS, path_parts
from faceaudit.data.pictures import Change
from faceaudit.data.tables import read_table
from faceaudit.engine.inputs import InputReader
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Preprocessing
from faceaudit.recognition.pixel_classifier import THUMBNAIL
from faceaudit.regions.faces.detect import default_detector
from faceaudit.results.findings import Control
from faceaudit.targets.arrays import is_arrays, read_arrays
from faceaudit.targets.controls import recognition, row_order
from faceaudit.targets.target import Target

_CLASS_WORDS = r"((logit|prob\w*|score|output|emb\w*|feat\w*|dim)s?_?)?"


@dataclass(frozen=True, eq=False)
class RecordedTarget(Target):
    recording: RecordedOutputs
    runtime: Runtime

    def outputs(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return self.recording.outputs(pictures)

    def thumbnails(self, pictures: Sequence[Path]) -> Iterable[np.ndarray]:
        return prefetch(self._thumbnail, pictures, 64)

    @cached_property
    def _thumbnail(self) -> Callable[[Path], np.ndarray]:
        """Whatever made embeddings has aligned the faces, and the controls should see them so too."""
        aligned = self.runtime.detector is not None or (self.enrolment and default_detector())
        fitting = Preprocessing(THUMBNAIL, align="arcface" if aligned else "none")
        return cache(InputReader(self.runtime.detector).reading(fitting))

    @property
    def may_fall_back(self) -> bool:
        return True

    @property
    def can_be_asked(self) -> bool:
        return False

    def answer_order(self, pictures: Sequence[Path]) -> np.ndarray:
        return np.argsort(self.recording.rows(pictures))

    def describe(self) -> dict[str, JsonValue]:
        return {"format": "recorded outputs", "classes": self.classes}

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        found = [row_order(name, self, pictures, self.runtime.seed) for name, pictures in asked.items()]
        return [*found, recognition(self)]


class RecordedOutputs:
    def __init__(self, path: Path, listed: list[Path]) -> None:
        """`listed` holds every picture given, in the order that a file with no names must follow."""
        self.path = path
        names, self._outputs = _read_arrays(path) if is_arrays(path) else _read_csv(path)
        if names is None and len(self._outputs) != len(listed):
            raise InputError(
                f"{path} has {len(self._outputs)} rows and no picture names, but {len(listed)} pictures were given. "
                "Save an .npz with the arrays `files` and `outputs`."
            )
        names = [str(picture.absolute()) for picture in listed] if names is None else names
        if (
            self._outputs.ndim != 2
            or len(self._outputs) != len(names)
            or self._outputs.dtype.kind not in "fiub"
        ):
            raise InputError(f"{path} must hold one row of numbers for each of its {len(names)} pictures.")
        self.width: int = self._outputs.shape[1]
        self._rows = defaultdict(list)
        for row, parts in enumerate(map(path_parts, names)):
            self._rows[parts[-2:]].append((row, parts))
        self._owners: dict[int, Path] = {}

    def outputs(self, pictures: Sequence[Path]) -> np.ndarray:
        outputs = self._outputs[self.rows(pictures)].astype(np.float32, copy=False)
        for picture, row in zip(pictures, outputs, strict=True):
            if not np.isfinite(row).all():
                raise InputError(f"{self.path} has NaN or infinite outputs for {picture}. Record them again.")
        return outputs

    def rows(self, pictures: Sequence[Path]) -> list[int]:
        return [self._row(picture) for picture in pictures]

    def _row(self, picture: Path) -> int:
        """The row whose name shares the longest ending with the picture's path."""
        parts = path_parts(str(picture.absolute()))

        def shared(other: tuple[str, ...]) -> int:
            return max(n for n in range(1, len(other) + 1) if other[-n:] == parts[-n:])

        ranked = sorted((-shared(other), row) for row, other in self._rows.get(parts[-2:], []))
        example = "/".join(picture.absolute().parts[-3:])
        if not ranked:
            raise InputError(
                f"{self.path} has no row for {picture}. Name each row by its path, such as {example}."
            )
        row = ranked[0][1]
        tied = len(ranked) > 1 and ranked[0][0] == ranked[1][0]
        if tied or self._owners.setdefault(row, picture) != picture:
            raise InputError(
                f"{self.path} does not say which one row is for {picture}. Name each row once, by a path "
                f"such as {example}."
            )
        return row


def _read_csv(path: Path) -> tuple[list[str], np.ndarray]:
    table = read_table(path, FILE_COLUMNS[:-1])
    key = table.find(*FILE_COLUMNS)
    columns = _class_columns(table.columns, key)
    outputs = np.empty((len(table.rows), len(columns)), np.float32)
    for index, (row, line) in enumerate(zip(table.rows, table.lines, strict=True)):
        try:
            outputs[index] = [float(row[column].replace(",", ".").replace("−", "-")) for column in columns]
        except ValueError as error:
            raise InputError(
                f"{path}, line {line}: {error}. Every column but `{key}` is one class's output, unless "
                "those are headed logit_0, logit_1 and so on."
            ) from error
    return table.column(*FILE_COLUMNS), outputs


def _class_columns(headers: list[str], key: str | None) -> list[int]:
    """Headers such as logit_0 say which class they are, even beside notes or after being sorted as text."""
    # A data frame saves its row numbers under a blank header.
    columns = [index for index, name in enumerate(headers) if name not in (key, "")]
    families: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index in columns:
        if match := re.fullmatch(r"(\D*)(\d+)", headers[index]):
            families[match[1]].append((int(match[2]), index))
    for prefix, numbered in sorted(families.items(), key=lambda family: -len(family[1])):
        # Beside other headers, `person1` may be a name among names.
        only_classes = len(numbered) == len(columns) or re.fullmatch(_CLASS_WORDS, prefix)
        if only_classes and 1 < len(numbered) >= max(numbered)[0]:
            return [index for _, index in sorted(numbered)]
    return columns


def _read_arrays(path: Path) -> tuple[list[str] | None, np.ndarray]:
    arrays = read_arrays(path)
    if isinstance(arrays, np.ndarray):
        return None, arrays
    names = [array for array in arrays.values() if array.dtype.kind in "US"]
    numbers = [array for array in arrays.values() if array.dtype.kind not in "US"]
    if len(names) == len(numbers) == 1:
        return names[0].astype(str).tolist(), numbers[0]
    if not names and len({array.size for array in numbers}) == 1 < len(numbers):
        return list(arrays), np.stack([array.ravel() for array in numbers])
    raise InputError(
        f"{path} holds {some(arrays)}. Save the two arrays `files` and `outputs`, or one array per picture."
    )
