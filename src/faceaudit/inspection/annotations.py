"""A dataset's annotations in a release. They pass if carrying them again would take nothing out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

from faceaudit.data.files import name_within
from faceaudit.data.pictures import read_picture
from faceaudit.datasets.carrying import Carrier, is_number
from faceaudit.datasets.dataset import Dataset
from faceaudit.errors import InputError
from faceaudit.inspection.metadata.examine import Examination, examine_picture
from faceaudit.inspection.metadata.fields import Field, role_of
from faceaudit.inspection.metadata.names import KnownNames, is_harmless, names_someone

_TRANSCRIPT = re.compile(r".*(text|string|transcript(ion)?|plate|ocr|number|url|path|folder|download)")
_PLAIN_KEY = re.compile(r"[A-Za-z_][\w .-]{0,60}", re.ASCII)
_LARGEST_NUMBER = 10**6  # a larger one may be somebody's


@lru_cache(4096)
def is_harmless_field(name: str, value: Any) -> bool:
    """As in metadata, and stricter: an annotation may spell out the very plate or badge that was covered."""
    field = Field(f"annotation {name}", str(value))
    plain = _PLAIN_KEY.fullmatch(name) and not any(map(names_someone, name.split(".")))
    if not plain or _TRANSCRIPT.fullmatch(name.lower()) or role_of(field.name) in ("position", "person"):
        return False
    if is_number(value) or value == "":
        return value == "" or abs(value) < _LARGEST_NUMBER
    examination = Examination(KnownNames(), lambda: None)
    examination.judge(field, plain_name=is_harmless(name))
    spelt_out = re.search(r"\d", str(value)) and not re.fullmatch(r"\d(\.?\d)?", str(value))
    return not (spelt_out or examination.exposures or examination.unexamined)


def examine_dataset(folder: Path, dataset: Dataset, known: KnownNames) -> Iterator[tuple[Path, Examination]]:
    """Its masks, and the annotations that are as `redact` writes them. Others are left to be read as any text is."""
    for path in dataset.masks:
        yield path, examine_picture(path, read_picture(path), known)
    places = {path: PurePosixPath(name_within(folder, path)) for path in (*dataset.photos, *dataset.masks)}
    carrier = Carrier(folder, places, is_harmless_field)
    for own in dataset.annotations:
        with suppress(InputError):
            if own.written(carrier) == own.path.read_bytes():
                examination = Examination(known, lambda: None)
                for label in set(own.labels):
                    examination.judge_path(examination.scan(Field("class", label)))
                yield own.path, examination
