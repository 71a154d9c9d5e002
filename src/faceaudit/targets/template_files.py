"""Files of templates, in the layouts that people save them in. None is ever unpickled."""

import csv
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.files import files_below, name_key, opening
from faceaudit.data.tables import read_text
from faceaudit.errors import InputError, first_line, some
from faceaudit.execution.progress import note
from faceaudit.targets.arrays import is_arrays, read_arrays

type Arrays = Mapping[str, np.ndarray]

_LAYOUT = "Save it as `np.savez(path, names=names, templates=rows)`, with a name for each row."
# Keys and headers, the surest first. Those in one entry are as good as each other.
_NAMES = (
    "names?",
    r"(\w+_)?names?|persons?|people|identity|identities|subjects?",
    r"(person|subject|identity|user|class)_?ids?|labels?|class|classes|y",
    "ids?",
    r"(img_|image_)?(paths?|files?|filenames?)",
)
_ROWS = (
    "templates?",
    r"(\w+_)?(templates?|emb(ed(ding)?)?s?|feat(ure)?s?|encodings?|vectors?|descriptors?)|x",
)
_PHOTO = re.compile(r"(?:.*[/\\])?([^/\\]+)[/\\][^/\\]+\.(?:jpe?g|png|bmp|webp)", re.IGNORECASE)
_LEAST_WIDTH = 2


def read_template_arrays(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The names, and for each a template or several: shape (names, width) or (names, several, width)."""
    names, rows = _named_rows(path, _read(path))
    if rows.ndim == 2 and names.size == rows.shape[1] != len(rows):
        rows = rows.T
    if rows.ndim not in (2, 3) or names.size != len(rows) or rows.dtype.kind not in "fiu":
        raise InputError(f"{path} has {names.size} names for templates of shape {rows.shape}. {_LAYOUT}")
    if not (np.isfinite(rows).all() and rows.any(axis=-1).all()):
        raise InputError(
            f"{path} has a template that is all zeros, NaN or infinite. Enrol that person again."
        )
    names = names.ravel()
    if names.dtype.kind == "U" and all(photos := list(map(_PHOTO.fullmatch, names.tolist()))):
        names = np.array([photo[1] for photo in photos if photo])  # a photo's folder is its person
    return names, rows


def refuse_folder_of_arrays(path: Path) -> None:
    if path.is_dir() and {file.suffix for file in files_below(path)} == {".npy"}:
        raise InputError(
            f"{path} holds arrays, not photos. Put them in one file, with an array under each person's name: "
            '`np.savez("templates.npz", **{file.stem: np.load(file) for file in files})`.'
        )


def _read(path: Path) -> Arrays | np.ndarray:
    head = opening(path)
    if is_arrays(path):
        arrays = read_arrays(path)
        if isinstance(arrays, np.ndarray) or not any(name.endswith("data.pkl") for name in arrays):
            return arrays
    try:
        if head[8:9] == b"{" and b"\0" in head[:8]:
            from safetensors.numpy import load_file

            return load_file(path)
        if head.startswith((b"\x80", b"PK")):
            raise ValueError("it is a pickle, which could run code")
        if b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise ValueError("it is not NumPy's format, safetensors, JSON or CSV")
        text = read_text(path).strip()
        return _json_arrays(text) if text.startswith(("{", "[")) else _table_arrays(text)
    except InputError:
        raise
    except Exception as error:  # each parser has errors of its own
        raise InputError(f"{path} cannot be read as templates ({first_line(error)}). {_LAYOUT}") from error


def _named_rows(path: Path, arrays: Arrays | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(arrays, np.ndarray):
        note(f"{path} holds no names, so each row is named by its number, from 0.")
        return np.arange(len(arrays) if arrays.ndim else 0), arrays
    arrays = {key: array for key, array in arrays.items() if array.ndim}  # single values describe the file
    if _is_one_per_person(arrays):
        own = [array.reshape(-1, array.shape[-1]) for array in arrays.values()]
        return np.repeat(list(arrays), list(map(len, own))), np.concatenate(own)
    if len(arrays) > 1 and all(array.ndim == 1 for array in arrays.values()):
        raise InputError(f"{path} holds {some(arrays)}, which are not templates of one length. {_LAYOUT}")
    columns = {key: array for key, array in arrays.items() if array.size == len(array)}
    names = {
        key: array.astype(int) if array.dtype.kind == "f" else array
        for key, array in columns.items()
        if array.dtype.kind in "USiu"
        or (array.dtype.kind == "f" and np.isfinite(array).all() and not (array % 1).any())
    }
    rows = {key: array for key, array in arrays.items() if key not in columns}
    return _chosen(path, arrays, names, _NAMES, "names"), _chosen(path, arrays, rows, _ROWS, "templates")


def _is_one_per_person(arrays: Arrays) -> bool:
    return (
        len(arrays) > 1
        and len({(array.shape[-1], array.dtype.kind) for array in arrays.values()}) == 1
        and all(array.dtype.kind in "fiu" and array.shape[-1] >= _LEAST_WIDTH for array in arrays.values())
        and not any(re.fullmatch(rf"arr_\d+|{_ROWS[1]}", name_key(key)) and key.islower() for key in arrays)
    )


def _chosen(path: Path, arrays: Arrays, fitting: Arrays, keys: tuple[str, ...], role: str) -> np.ndarray:
    for pattern in (*keys, ".*"):
        found = [key for key in fitting if re.fullmatch(pattern, name_key(key))]
        if len(found) == 1:
            return fitting[found[0]]
        if found:
            raise InputError(
                f"In {path}, any of {some(found)} could be the {role}. Call the right one `{role}`."
            )
    raise InputError(
        f"{path} holds {some(arrays) or 'nothing'}, and none of them can be the {role}. {_LAYOUT}"
    )


def _json_arrays(text: str) -> Arrays | np.ndarray:
    try:
        stored = json.loads(text)
    except json.JSONDecodeError:
        stored = [json.loads(line) for line in text.splitlines() if line.strip()]
    if isinstance(stored, dict):
        inner = [entry for entry in stored.values() if _holds_records(entry) or isinstance(entry, dict)]
        if len(inner) == len(stored) > 1:  # a record or several under each person's name
            stored = [
                record | {"name": name}
                for name, own in stored.items()
                for record in (own if isinstance(own, list) else [own])
            ]
        elif len(inner) == 1 and not any(isinstance(x, list) and x is not inner[0] for x in stored.values()):
            return _json_arrays(json.dumps(inner[0]))  # under one key, beside notes
    if _holds_records(stored):
        return _columns(stored)
    return {key: np.array(x) for key, x in stored.items()} if isinstance(stored, dict) else np.array(stored)


def _holds_records(entry: Any) -> bool:
    return isinstance(entry, list) and bool(entry) and all(isinstance(record, dict) for record in entry)


def _columns(records: list[dict[str, Any]]) -> Arrays:
    """A record with several templates becomes a row for each."""
    keys = [
        key for key in records[0] if all(isinstance(r.get(key), str | int | float | list) for r in records)
    ]
    for key in keys:
        if re.fullmatch(_ROWS[1], name_key(key)) and np.ndim(records[0][key]) == 2:
            records = [record | {key: row} for record in records for row in record[key]]
    return {key: np.array([record[key] for record in records]) for key in keys}


def _table_arrays(text: str) -> Arrays | np.ndarray:
    """A row per template, with its numbers in a column each or all in one cell."""
    first = text.partition("\n")[0]
    delimiter = next((mark for mark in "\t;," if mark in first), " ")
    reader = csv.reader(text.splitlines(keepends=True), delimiter=delimiter, skipinitialspace=True)
    lines = [[cell.strip() for cell in line] for line in reader if any(line)]
    if len(set(map(len, lines))) > 1:
        raise ValueError("its rows differ in length")
    # A data frame heads its columns 0, 1, 2 and so on.
    headed = _numbers(lines[0][-1]) is None and _numbers(lines[-1][-1]) is not None
    headed = headed or any(
        re.fullmatch("|".join(_NAMES), name_key(cell)) for cell in lines[0] if len(cell) < 12
    )
    headed = headed or (
        lines[0][-1].isdigit() and lines[0][-3:] == [str(int(lines[0][-1]) - n) for n in (2, 1, 0)]
    )
    headers = lines.pop(0) if headed else [f"column {n + 1}" for n in range(len(lines[0]))]
    arrays, numeric = {}, {}
    for header, cells in zip(headers, zip(*lines, strict=True), strict=True):
        numbers = list(map(_numbers, cells))
        if None in numbers and any(number and number[0] % 1 for number in numbers):
            raise ValueError(f"`{header}` has a cell that is no number")
        if None in numbers or re.fullmatch("|".join(_NAMES[:-1]).removesuffix("|y"), name_key(header)):
            arrays[header] = np.array(cells)
        elif (column := np.array(numbers)).shape[1] > 1:
            arrays[header] = column
        elif header:
            numeric[header] = column
    if any(array.ndim > 1 for array in arrays.values()):
        return arrays
    # Numbered headers are the template's, whatever stands beside them.
    numbered = {key: column for key, column in numeric.items() if key[-1].isdigit()}
    whole = [key for key, column in numeric.items() if not (column % 1).any()]
    if not arrays and len(whole) == 1:
        arrays["ids"] = numeric.pop(whole[0]).astype(int)
        numbered.pop(whole[0], None)
    if not numeric:
        raise ValueError("no column holds only numbers")
    order = sorted(numbered, key=lambda key: int(re.findall(r"\d+", key)[-1])) or list(numeric)
    rows = np.hstack([numeric[key] for key in order])
    return arrays | {"templates": rows} if arrays else rows


def _numbers(cell: str) -> tuple[float, ...] | None:
    """Of a cell such as `0.1`, `0,1`, `[0.1, 0.2]` or `0.1 0.2`."""
    parts = re.split(r"[,\s]+", cell.strip("[](){} "))
    if len(parts) == 2 and re.fullmatch(r"-?\d+,\d+([eE][-+]?\d+)?", cell):
        parts = [".".join(parts)]
    try:
        return tuple(map(float, parts))
    except ValueError:
        return None
