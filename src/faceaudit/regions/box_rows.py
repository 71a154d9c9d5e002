"""The rows of a table of boxes, as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from faceaudit.data.people import whole_number
from faceaudit.data.photo_labels import FILE_COLUMNS, PERSON_COLUMNS
from faceaudit.data.tables import TextTable, is_blank
from faceaudit.errors import InputError
from faceaudit.regions.box_columns import NO_FACE, BoxColumns
from faceaudit.regions.geometry import Box
from faceaudit.regions.kinds import REGION_KINDS
from faceaudit.regions.region import FACE, Face, Keep, Origin, Region, new_region

CORNERS = ("x1", "y1", "x2", "y2")
FINGERPRINT = "fingerprint"  # the column that says which version of the file the boxes were drawn on
CHANGED = "changed since its boxes were found, so check it again"
UNCONFIRMED = "sha256:changed"  # the fingerprint of such a file's rows, which no pixels bear
FILE_HEADERS = (
    *FILE_COLUMNS[:3], "image_name", "image_path", "file_path", "filepath", "img", *FILE_COLUMNS[3:-1],
)  # fmt: skip
_FIRST_COLUMNS = ["file", *CORNERS, "person", "score", "note"]  # all that 0.1.0 wrote
_YES, _NO = ("yes", "y", "true", "1", "1.0", "x", "keep"), ("no", "n", "false", "0", "0.0")
_KEEP: dict[str, Keep] = {"": "", "matched": "matched", "dismissed": "dismissed"}
_KEEP |= {word: "yes" if word in _YES else "no" for word in (*_YES, *_NO)}

type Span = tuple[float, float]  # seconds of a video


@dataclass(frozen=True)
class BoxRow:
    file: str
    line: int
    regions: list[Region] | None  # none for `NO_FACE`, and None if it is blank
    drawn_on: str = ""  # the picture's size, if it says
    shares: bool = False  # its boxes are in shares of the picture, and not in pixels
    copy: Path | None = None  # the export's own copy of the picture
    version: str = ""  # its fingerprint, if it has one
    legacy: bool = False  # of a table that `redact` wrote before it wrote fingerprints
    checked: bool = False
    note: str = ""
    watched: tuple[Span, ...] = ()


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Say where a row's fault lies."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"])) or "it"
        raise InputError(f"{place}: {field} cannot be read ({problem['msg']}). Export it again.") from error


def around(points: Iterable[tuple[float, float]], shares: bool = False) -> Region:
    """The box that holds all of an exported shape."""
    xs, ys = zip(*points, strict=True)
    return Face(_proper((min(xs), min(ys), max(xs), max(ys)), shares), origin="imported")


def plain_rows(table: TextTable) -> list[BoxRow]:
    """Of a table with a box to a row."""

    def cells(*names: str) -> list[str]:
        found = table.column(*names) if table.find(*names) else [""] * len(table.rows)
        blank = set(filter(is_blank, set(found)))
        return ["" if cell in blank else cell for cell in found]

    files, boxes = table.column(*FILE_HEADERS), BoxColumns.of(table)
    # Beside a detector's `class`, `name` is that class's.
    people = cells(*(name for name in PERSON_COLUMNS if name != "name" or not table.find("class")))
    columns = {
        name: cells(name)
        for name in ("kind", "score", "keep", "track", "seconds", FINGERPRINT, "checked", "note")
    }
    legacy = table.columns == _FIRST_COLUMNS

    def row(index: int, line: int) -> BoxRow:
        own = {name: column[index] for name, column in columns.items()}
        checked = own["checked"].casefold() in _YES
        version = own[FINGERPRINT].lower() if own[FINGERPRINT].lower().startswith("sha256:") else ""
        if version and own["note"] == CHANGED and not checked:
            version = UNCONFIRMED  # 0.2.0 left the old pixels' fingerprint on the new pixels' boxes
        regions: list[Region] | None = [] if boxes.cells[index][0].casefold() == NO_FACE else None
        if regions is None and any(boxes.cells[index]):
            regions = [_region(_proper(boxes.box(index), boxes.shares), people[index], own, bool(version))]
        return BoxRow(
            files[index], line, regions, boxes.sizes[index], boxes.shares,
            version=version, legacy=legacy, checked=checked, note=own["note"], watched=_spans(own["checked"]),
        )  # fmt: skip

    rows = []
    for index, line in enumerate(table.lines):
        try:
            rows.append(row(index, line))
        except InputError as error:
            raise InputError(f"{table.path}, line {line}: {error}") from error
    return rows


@lru_cache
def _spans(cell: str) -> tuple[Span, ...]:
    return tuple((float(first), float(last)) for first, last in re.findall(r"(\d+\.\d+)-(\d+\.\d+)", cell))


def _region(box: Box, person: str, cells: Mapping[str, str], ours: bool) -> Region:
    """A row of no known kind is a face."""
    kind, score = cells["kind"].casefold(), _score(cells["score"])
    track, seconds = _moment(cells["track"], cells["seconds"])
    origin: Origin = "imported" if not ours else "drawn" if score is None else "detected"
    return new_region(
        kind if kind in REGION_KINDS else FACE, box, person=person or None,
        score=score, keep=_keep(cells["keep"]), origin=origin, track=track, seconds=seconds,
    )  # fmt: skip


def _proper(box: Box, shares: bool) -> Box:
    if not (math.isfinite(sum(box)) and min(box[2] - box[0], box[3] - box[1]) > (0 if shares else 1)):
        raise InputError(
            f"`{', '.join(f'{corner:g}' for corner in box)}` is not a box. Its corners are the top left and then the "
            "bottom right one, in pixels, not a width and height or shares of the picture. Correct or remove it."
        )
    return box


@lru_cache
def _score(cell: str) -> float | None:
    """Another tool's scale says nothing, and its box then counts as a sure one."""
    match = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", cell.replace(",", "."))
    score = float(match[1]) / (100 if match[2] else 1) if match else math.inf
    return score if score <= 1 else None


def _keep(cell: str) -> Keep:
    word = cell.casefold()
    if word not in _KEEP:
        raise InputError(f"`keep` is `yes`, `no`, `dismissed` or blank, not `{cell}`.")
    return _KEEP[word]


def _moment(track: str, seconds: str) -> tuple[int | None, float | None]:
    if not (track or seconds):
        return None, None
    if whole_number(track) is None or not re.fullmatch(r"\d+([.,]\d+)?", seconds):
        raise InputError("a video's box needs a whole `track` number and its time in `seconds`.")
    return whole_number(track), float(seconds.replace(",", "."))
