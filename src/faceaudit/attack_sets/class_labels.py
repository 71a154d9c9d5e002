"""The label table: a row per class, a column per attribute."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.labelled_photos import MOST_VALUES
from faceaudit.attack_sets.vocabulary import PHRASES, attribute_name, attribute_spellings, value_name
from faceaudit.data.files import name_key
from faceaudit.data.people import find_classes, whole_number
from faceaudit.data.tables import TextTable, is_blank, read_table
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note

_INDEX_HEADERS = ("idx", "index", "class_idx", "class_index", "", "unnamed:_0")
_NAME_HEADERS = ("class", "folder", "class_name", "name", "identity", "person", "class_id", "id", "label")


@dataclass(frozen=True)
class Labels:
    table: TextTable
    key: str  # the column that says which class a row is about
    values: dict[str, np.ndarray]  # per attribute, each row's value; −1 is unknown

    @property
    def model_labelled(self) -> bool:
        sources = self.table.column("source") if self.table.find("source") else []
        return "model_labelled" in map(name_key, sources)

    def truths(self, classes: int, names: list[str] | None, ordered: bool = True) -> dict[str, np.ndarray]:
        """Per attribute, the value of each of the model's classes. Unless those are `ordered`, only names count."""
        rows = self._classes_of_rows(classes, names, ordered)
        seen: dict[int, int] = {}
        for index, line in zip(rows, self.table.lines, strict=True):
            if seen.setdefault(index, line) != line:
                raise InputError(
                    f"{self.table.path}, lines {seen[index]} and {line}, are duplicates: both label class "
                    f"{index}. Keep one."
                )
        truths = {attribute: np.full(classes, -1) for attribute in self.values}
        for attribute, column in self.values.items():
            truths[attribute][rows] = column
        return truths

    def of_people(self, names: list[str]) -> dict[str, np.ndarray]:
        """Per attribute, each of these people's value. The table may hold others too, and lack some."""
        path, cells = self.table.path, self.table.column(self.key)
        rows: dict[int, int] = {}
        for row, person in enumerate(find_classes(cells, names)):
            if person is not None and rows.setdefault(person, row) != row:
                lines = self.table.lines
                raise InputError(
                    f"{path}, lines {lines[rows[person]]} and {lines[row]}, label one person. Keep one."
                )
        if not rows:
            raise InputError(
                f"{path} names nobody in the gallery. Give their folders' names in a first column `class`."
            )
        order = [rows.get(person, -1) for person in range(len(names))]
        return {attribute: np.append(column, -1)[order] for attribute, column in self.values.items()}

    def _classes_of_rows(self, classes: int, names: list[str] | None, ordered: bool) -> list[int]:
        path, cells = self.table.path, self.table.column(self.key)
        if "" in cells:
            raise InputError(
                f"{path}, line {self.table.lines[cells.index('')]}, names no class. Fill it in or remove it."
            )
        numbers = [number for number in map(whole_number, cells) if number is not None]
        numbered = len(numbers) == len(cells)
        indices = ordered and numbered and min(numbers) >= 0 and max(numbers) < classes
        if indices and (self.key in _INDEX_HEADERS or not names):
            return numbers
        if not names and not numbered and len(set(cells)) == classes:
            names = sorted(set(cells))
        named = find_classes(cells, names or [])
        if None not in named:
            return [index for index in named if index is not None]
        if indices:
            return numbers
        if numbered and ordered:
            remedy = (
                "Subtract one"
                if (min(numbers), max(numbers)) == (1, classes)
                else "Check that they belong together"
            )
            raise InputError(
                f"{path} numbers its classes {min(numbers)} to {max(numbers)}, but the model's are 0 to {classes - 1}. "
                f"{remedy}, or name the classes by their folders."
            )
        if not names:
            raise InputError(
                f"{path} names {len(set(cells))} classes, but the model has {classes} and no names for them. "
                "Give --verify with a folder per class, or number the classes from 0."
            )
        lines = [line for line, index in zip(self.table.lines, named, strict=True) if index is None]
        raise InputError(
            f"{path} names a class that the model does not have, on line {some(lines)}. Correct it."
        )


def _key(table: TextTable) -> str:
    # A blank header is often a data frame's own row numbers, so a named column goes before it.
    key = table.find(*_INDEX_HEADERS[:-2], *_NAME_HEADERS[:2], *_INDEX_HEADERS[-2:], *_NAME_HEADERS[2:])
    return table.columns[0] if key is None else key


def labelled_attributes(path: Path) -> dict[str, list[str]]:
    """Each column that is an attribute, with its values. For an audit with no attack set to name them."""
    known = [spelling for name in PHRASES for spelling in attribute_spellings(name)]
    table = read_table(path, [*known, *filter(None, _INDEX_HEADERS), *_NAME_HEADERS])
    found, skipped = {}, []
    for column in table.columns:
        if column in (_key(table), "source", *_INDEX_HEADERS) or column.endswith("_agreement"):
            continue
        name = attribute_name(column)
        spelt = sorted({value_name(name, cell) for cell in table.column(column) if not is_blank(cell)})
        values = list({name_key(value): value for value in spelt}.values())
        if 2 <= len(values) <= min(MOST_VALUES, len(table.rows) / 2):
            found[name] = values
        else:
            skipped.append(column)
    if not found:
        raise InputError(
            f"{path} has no column with 2 to {MOST_VALUES} values that several classes share. Add one."
        )
    if skipped:
        note(f"Not audited, since their values are too few or too many: {some(skipped)}.")
    return found


def read_labels(path: Path, attributes: dict[str, list[str]]) -> Labels:
    """`attributes` maps each audited attribute to its values. One with no column counts as unlabelled."""
    spellings = {attribute: attribute_spellings(attribute) for attribute in attributes}
    table = read_table(path, [name for names in spellings.values() for name in names])
    taken = {table.find(*names) for names in spellings.values()}
    key = _key(table)
    if key in taken:
        raise InputError(f"{path} does not say which class each row is about. Add a first column `class`.")
    columns = {}
    for attribute, values in attributes.items():
        cells = (
            table.column(*spellings[attribute])
            if table.find(*spellings[attribute])
            else [""] * len(table.rows)
        )
        codes = {name_key(value): z for z, value in enumerate(values)}
        found = {
            cell: codes.get(name_key(value_name(attribute, cell)), -1 if is_blank(cell) else None)
            for cell in set(cells)
        }
        if unknown := sorted(cell for cell, code in found.items() if code is None):
            raise InputError(
                f"{path}, line {table.lines[cells.index(unknown[0])]}, has the unknown {attribute} `{unknown[0]}`; "
                f"the attack set's values are {', '.join(values)}. Correct it, or leave the cell blank."
            )
        columns[attribute] = np.array([found[cell] for cell in cells])
    return Labels(table, key, columns)
