"""Reading the text files beside a release: sidecars, tables, labels and notes."""

import csv
import io
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import zip_longest
from pathlib import Path

from faceaudit.data.files import is_notice
from faceaudit.data.pictures import SUFFIXES, read_picture
from faceaudit.data.tables import read_text
from faceaudit.inspection.metadata.examine import Examination
from faceaudit.inspection.metadata.fields import Field, role_of
from faceaudit.inspection.metadata.names import (
    KnownNames,
    is_harmless,
    names_someone,
    path_names_someone,
)
from faceaudit.inspection.metadata.xml_fields import xml_fields

_PICTURE_NAME = re.compile(rf"[^\s\"',;:]{{1,255}}(?:{'|'.join(map(re.escape, SUFFIXES))})\b", re.IGNORECASE)
_DIGEST = re.compile(r"\b[0-9a-f]{12,128}\b(?<!\d{12})")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_OUTLINES = ("points", "segmentation", "counts", "polygon")
_MOST_NUMBERS = 64  # in a row or a list; more may be a face's template


def examine_text(
    path: Path, sibling: Path | None, pictures: Collection[str], known: KnownNames
) -> Examination:
    """`sibling` is the picture of the same name, and `pictures` holds the names of all the release's."""
    text = read_text(path) if path.stat().st_size else ""
    examination = Examination(known, cache(lambda: read_picture(sibling) if sibling else None))
    if is_notice(path):  # its authors name themselves, so only a name beside a picture's counts
        lines = examination.scan(Field("notice", text)).splitlines()
        examination.exposures |= {
            "names" for line in lines if _PICTURE_NAME.search(line) and names_someone(line)
        }
        return examination
    for found in set(_fields(text, path.suffix.lower())):
        place, _, key = found.name.partition(" ")
        if isinstance(found.value, bytes) or place == "XMP":
            examination.judge(found)
            continue
        # The release's own file names are judged as its paths.
        key, value = (_without(part, pictures) for part in (key, found.value))
        files = (name.replace("\\", "/") for name in _PICTURE_NAME.findall(value[:1000]))
        in_key = names_someone(key.replace(".", "/")) or known.appear_in(key)
        if in_key or any(path_names_someone(name, known) for name in files):
            examination.exposures.add("names")
            continue
        cleaned = Field(f"{place} {key}", value)
        examination.judge(cleaned, plain_name=is_harmless(key))
        if role_of(cleaned.name) == "unknown" and not is_harmless(key):
            examination.unexamined.add(cleaned.name)
    examination.picture = lambda: None
    return examination


def _without(text: str, pictures: Collection[str]) -> str:
    if len(text) > 1000:
        return text
    if text in pictures:
        return ""
    return _DIGEST.sub("", _PICTURE_NAME.sub(lambda name: "" if name[0] in pictures else name[0], text))


def _fields(text: str, suffix: str) -> Iterator[Field]:
    start = text.lstrip()[:1]
    if start == "<":
        yield from xml_fields(text, "XMP" if "<rdf:RDF" in text else "XML")
        return
    for documents in ([text], text.splitlines()) if start in ("[", "{") else ():
        with suppress(ValueError, RecursionError):
            # As pairs, since a repeated key would hide its first value.
            trees = [json.loads(one, object_pairs_hook=tuple) for one in documents if one.strip()]
            yield from [found for tree in trees for found in _json_fields(tree, ())]
            return
    if start and suffix in (".csv", ".tsv"):
        with suppress(csv.Error):
            header, *rows = csv.reader(
                io.StringIO(text), delimiter=max(",;\t", key=text.partition("\n")[0].count)
            )
            for row in ([""] * len(header), *rows):
                yield from (
                    Field(f"column {name}", cell) for name, cell in zip_longest(header, row, fillvalue="")
                )
                yield from _long_rows(len(row), "table of many columns")
            return
    for line in text.splitlines():
        yield from _long_rows(len(_NUMBER.findall(line)), "text of many numbers")
    yield from (
        Field(f"text {key}", value)
        for key, value in re.findall(r"([A-Za-z][\w ]{1,40}?) *[:=] +([^\]\[\n]+)", text[: 2**20])
    )
    # Numbers are parted, or a box would read as a telephone number.
    yield Field("text comment", re.sub(r"(?<=\d) +(?=\d)", " / ", text))


def _json_fields(node: object, keys: tuple[str, ...]) -> Iterator[Field]:
    name = f"JSON {'.'.join(keys[-2:])}"
    if isinstance(node, tuple):
        for key, value in node:
            yield Field(f"JSON {key}", "")
            yield from _json_fields(value, (*keys, key))
    elif isinstance(node, list):
        numbers = [item for item in node if isinstance(item, int | float)]
        if not keys or keys[-1] not in _OUTLINES:
            yield from _long_rows(len(numbers), name)
        # One number stands for the others, so that a large table of boxes is quick.
        others = [item for item in node if not isinstance(item, int | float)]
        for item in (*others, max(numbers, key=abs, default=None)):
            yield from _json_fields(item, keys)
    elif isinstance(node, float) or (isinstance(node, int) and abs(node) < 10**6):
        # Only whether a small number is zero matters, and equal fields are judged once.
        yield Field(name, str(int(node != 0)))
    elif node is not None:
        yield Field(name, str(node))


def _long_rows(numbers: int, name: str) -> Iterator[Field]:
    if numbers > _MOST_NUMBERS:
        yield Field(name, b"?")
