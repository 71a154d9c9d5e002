"""Outputs that the user recorded, for a model that cannot be loaded here."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.files import opening, unpacked_size
from faceaudit.data.photo_labels import FILE_COLUMNS, path_parts
from faceaudit.data.pictures import Change, list_pictures
from faceaudit.data.tables import read_table
from faceaudit.errors import InputError, first_line, some
from faceaudit.models.model import MAX_MODEL_BYTES
from faceaudit.results.findings import Control
from faceaudit.results.result import Input
from faceaudit.targets.controls import recognition, row_order
from faceaudit.targets.outputs import class_scores
from faceaudit.targets.target import Target
from faceaudit.targets.verify import identify_classes

_CLASS_WORDS = r"((logit|prob\w*|score|output)s?_?)?"


@dataclass(frozen=True, eq=False)
class RecordedTarget(Target):
    recording: "Recording"
    seed: int

    def scores(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return class_scores(self.recording.outputs(pictures), self.inputs[0].name)

    def describe(self) -> dict[str, JsonValue]:
        return {"format": "recorded outputs", "classes": self.classes}

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        found = [row_order(name, self, pictures, self.seed) for name, pictures in asked.items()]
        return [*found, recognition(self)]


def recorded_target(outputs: Path, folders: Sequence[Path], verify: Path | None, seed: int) -> RecordedTarget:
    """`folders` hold the attack sets."""
    listed = [picture for folder in (*folders, *filter(None, [verify])) for picture in list_pictures(folder)]
    recording, given = Recording(outputs, listed), Input.of("outputs", outputs)
    names, verification = identify_classes(given, recording.classes, None, verify, seed)
    return RecordedTarget(recording.classes, names, [given], verification, [], recording, seed)


class Recording:
    def __init__(self, path: Path, listed: list[Path]) -> None:
        """`listed` holds every picture given, in the order that a file with no names must follow."""
        self.path = path
        names, self._outputs = (
            _read_arrays(path) if opening(path).startswith((b"\x93NUMPY", b"PK")) else _read_csv(path)
        )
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
        self.classes: int = self._outputs.shape[1]
        self._rows = defaultdict(list)
        for row, parts in enumerate(map(path_parts, names)):
            self._rows[parts[-2:]].append((row, parts))
        self._owners: dict[int, Path] = {}

    def outputs(self, pictures: Sequence[Path]) -> np.ndarray:
        rows = [self._row(picture) for picture in pictures]
        outputs = self._outputs[rows].astype(np.float32, copy=False)
        for picture, row in zip(pictures, outputs, strict=True):
            if not np.isfinite(row).all():
                raise InputError(f"{self.path} has NaN or infinite outputs for {picture}. Record them again.")
        return outputs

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


def _read_arrays(path: Path) -> tuple[list[str] | None, np.ndarray]:
    if unpacked_size(path) > MAX_MODEL_BYTES:
        raise InputError(
            f"{path} holds more than {MAX_MODEL_BYTES >> 30} GB. Save float16, or record fewer pictures."
        )
    try:
        stored = np.load(path, mmap_mode="r")
        if isinstance(stored, np.ndarray):
            if not stored.dtype.names:
                return None, stored
            arrays = {name: stored[name] for name in stored.dtype.names}
        else:
            with stored:
                arrays = dict(stored)
    except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is cut short or holds Python objects ({first_line(error)}). Save plain arrays of text and numbers."
        ) from error
    names = [array for array in arrays.values() if array.dtype.kind in "US"]
    numbers = [array for array in arrays.values() if array.dtype.kind not in "US"]
    if len(names) == len(numbers) == 1:
        return names[0].astype(str).tolist(), numbers[0]
    if not names and len({array.size for array in numbers}) == 1 < len(numbers):
        return list(arrays), np.stack([array.ravel() for array in numbers])
    raise InputError(
        f"{path} holds {some(arrays)}. Save the two arrays `files` and `outputs`, or one array per picture."
    )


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
