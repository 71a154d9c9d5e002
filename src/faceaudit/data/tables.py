"""The one reader of tables, for files as people and spreadsheets save them."""

import csv
import io
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.data.files import name_key, opening
from faceaudit.data.output import unguarded
from faceaudit.errors import InputError, some

if TYPE_CHECKING:
    from _csv import Reader

MAX_TEXT_BYTES = 512 * 2**20
_DELIMITERS = ",;\t| "
_PREAMBLE_ROWS = 50


@dataclass(frozen=True)
class TextTable:
    """Stripped cells under a header. `columns` are `name_key`s; `lines` say where each row stands."""

    path: Path
    columns: list[str]
    rows: list[list[str]]
    lines: list[int]

    def find(self, *names: str) -> str | None:
        """The first of these names that heads a column."""
        return next((key for key in map(name_key, names) if key in self.columns), None)

    def column(self, *names: str) -> list[str]:
        """The cells under the first of these names that heads a column."""
        key = self.find(*names)
        if key is None:
            raise InputError(
                f"{self.path} has no column `{names[0]}`, only {some(self.columns, 8)}. Add or rename one."
            )
        if self.columns.count(key) > 1:
            raise InputError(f"{self.path} has more than one column `{key}`. Keep one.")
        index = self.columns.index(key)
        return [row[index] for row in self.rows]


def read_text(path: Path) -> str:
    """A text file in any encoding that editors and spreadsheets write."""
    if opening(path).startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook or an archive, not text. Save it as CSV.")
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_TEXT_BYTES >> 20} MB. Check that it is the right file, or cut it down."
        )
    from bs4.dammit import UnicodeDammit

    # By the byte-order mark, or else the first of these that fits. Guessing by statistics misreads short files.
    return UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_table(path: Path, wanted: Collection[str]) -> TextTable:
    """The table whose header names at least one of the `wanted` columns.

    The header gives away the delimiter, and whatever stands above it is a title.
    """
    text = read_text(path)
    clean = lru_cache(4096)(lambda cell: unguarded(cell.strip()))  # also stores a repeated value once
    try:
        delimiter, start = _find_header(path, text, wanted)
        reader = _reader(text, delimiter, strict=True)
        numbered = [(reader.line_num, list(map(clean, row))) for row in reader][start:]
    except csv.Error as error:
        raise InputError(
            f"{path} is not a well-formed table ({error}). Check its quotation marks."
        ) from error
    header = numbered[0][1]
    body = [(line, row) for line, row in numbered[1:] if any(row) and row != header and not _is_remark(row)]
    if not body:
        raise InputError(f"{path} has a header but no rows. Fill it in.")
    if all(len(row) == len(header) + 1 for _, row in body) and any(row[-1] for _, row in body):
        header = ["", *header]  # R and CelebA give the column of row names no header
    for line, row in body:
        if any(row[len(header) :]):
            raise InputError(
                f"{path}, line {line}, has more cells than the header. Quote cells that hold `{delimiter}`."
            )
        row += [""] * (len(header) - len(row))
    kept = [i for i, name in enumerate(header) if name or any(row[i] for _, row in body)]
    columns = [name_key(header[i].lstrip("#")) for i in kept]
    return TextTable(path, columns, [[row[i] for i in kept] for _, row in body], [line for line, _ in body])


def _reader(text: str, delimiter: str, strict: bool = False) -> Reader:
    lines = io.StringIO(text, newline=None)
    trimmed = (line.strip(" \n") + "\n" for line in lines)
    return csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=strict and delimiter != " ")


def _is_remark(row: list[str]) -> bool:
    return row[0].startswith("# ") and not any(row[1:])


def _find_header(path: Path, text: str, wanted: Collection[str]) -> tuple[str, int]:
    keys = {name_key(name) for name in wanted}
    opening_lines = "".join(islice(io.StringIO(text, newline=None), _PREAMBLE_ROWS))
    candidates = []
    for delimiter in _DELIMITERS:
        for index, row in enumerate(_reader(opening_lines, delimiter)):
            names = {name_key(cell.lstrip("#")) for cell in row} - {""}
            if names & keys:
                # A title may hold a wanted word too, but the header names more columns. Spaces also
                # part a title's words, so they count as the delimiter only when nothing else does.
                merit = (delimiter != " " and len(row) > 1, len(names & keys), len(names), -index)
                candidates.append((merit, delimiter, index))
    if not candidates:
        first = opening_lines.strip().partition("\n")[0][:80]
        raise InputError(
            f"{path} has no column named {some(wanted)}; it starts with `{first}`. Add a header row."
        )
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def is_blank(cell: str) -> bool:
    """Whether a cell says "unknown", as people, spreadsheets and data frames write it."""
    return cell.casefold() in {"", "-", "–", "—", "?", "na", "n/a", "#n/a", "nan", "null", "<na>", "unknown"}
