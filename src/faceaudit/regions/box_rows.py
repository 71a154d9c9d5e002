"""The rows of a table of boxes, as people, spreadsheets and labelling tools write them."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.people import whole_number
from faceaudit.data.photo_labels import FILE_COLUMNS, PERSON_COLUMNS
from faceaudit.data.tables import TextTable, is_blank, read_table
from faceaudit.errors import InputError
from faceaudit.regions.coco import is_json, read_coco
from faceaudit.regions.geometry import Box
from faceaudit.regions.kinds import REGION_KINDS
from faceaudit.regions.region import FACE, Keep, Origin, Region, new_region

CORNERS = ("x1", "y1", "x2", "y2")
NO_FACE = "none"  # under x1, it says that somebody looked and the picture shows no face
FINGERPRINT = "fingerprint"  # the column that says which version of the file the boxes were drawn on
_FILE = FILE_COLUMNS[:-1]
_CORNER_HEADERS = (
    ("xmin", "x_min", "left"),
    ("ymin", "y_min", "top"),
    ("xmax", "x_max", "right"),
    ("ymax", "y_max", "bottom"),
)
_EMPTY = ("na", "nan", "<na>", "null")  # as R, pandas and databases write it
_YES, _NO = ("yes", "y", "true", "1", "1.0", "x", "keep"), ("no", "n", "false", "0", "0.0")


@dataclass(frozen=True)
class BoxRow:
    file: str
    regions: list[Region] | None  # its one region, none for `NO_FACE`, and None if it is blank
    names_person: bool
    version: str  # its fingerprint, if it has one
    checked: bool
    drawn_on: str  # the picture's size, if it says


def read_rows(path: Path) -> tuple[TextTable, list[BoxRow]]:
    coco = is_json(path)
    table = read_coco(path) if coco else read_table(path, [*_FILE, *CORNERS])

    def cells(*names: str) -> list[str]:
        found = table.column(*names) if table.find(*names) else [""] * len(table.rows)
        return ["" if is_blank(cell) else cell for cell in found]

    files, people = table.column(*_FILE), cells(*PERSON_COLUMNS)
    # A person's `?` or `-` may stand for a face with no box yet, so only a program's empty cell is blank.
    corners = [
        ["" if cell.casefold() in _EMPTY else cell for cell in table.column(name, *others)]
        for name, others in zip(CORNERS, _CORNER_HEADERS, strict=True)
    ]
    columns = {
        name: cells(name)
        for name in ("kind", "score", "keep", "track", "seconds", FINGERPRINT, "checked", "drawn_on")
    }

    def row(index: int) -> BoxRow:
        own = {name: column[index] for name, column in columns.items()}
        box = [column[index] for column in corners]
        version = own[FINGERPRINT].lower() if own[FINGERPRINT].lower().startswith("sha256:") else ""
        regions: list[Region] | None = [] if box[0].casefold() == NO_FACE else None
        if regions is None and any(box):
            regions = [replace(_region(_box(box), own, bool(version)), person=people[index] or None)]
        return BoxRow(
            files[index],
            regions,
            bool(people[index]),
            version,
            own["checked"].casefold() in _YES,
            own["drawn_on"],
        )

    rows = []
    for index, line in enumerate(table.lines):
        try:
            rows.append(row(index))
        except InputError as error:
            raise InputError(f"{path}, {'annotation' if coco else 'line'} {line}: {error}") from error
    return table, rows


def _region(box: Box, cells: Mapping[str, str], ours: bool) -> Region:
    """A row of no known kind is a face."""
    kind, score = cells["kind"].casefold(), _score(cells["score"])
    track, seconds = _moment(cells["track"], cells["seconds"])
    origin: Origin = "imported" if not ours else "drawn" if score is None else "detected"
    region = new_region(kind if kind in REGION_KINDS else FACE, box)
    return replace(
        region, score=score, keep=_keep(cells["keep"]), origin=origin, track=track, seconds=seconds
    )


def _box(cells: list[str]) -> Box:
    # A box may start at 1.234, but no face ends there.
    grouped = [cell for cell in cells if re.search(r",\d{3}$", cell)]
    grouped += [cell for cell in cells[2:] if re.fullmatch(r"[1-9]\.\d{3}", cell)]
    if grouped:
        raise InputError(f"`{grouped[0]}` may be thousands. Write pixels with no separator.")
    try:
        x1, y1, x2, y2 = (float(cell.replace(",", ".")) for cell in cells)
    except ValueError as error:
        raise InputError(
            f"`{', '.join(cells)}` is not four numbers. Give x1, y1, x2, y2 in pixels."
        ) from error
    if not (math.isfinite(x1 + y1 + x2 + y2) and x2 - x1 > 1 and y2 - y1 > 1):
        raise InputError(
            f"`{', '.join(cells)}` is not a box. Give its top left corner and then its bottom right one, in pixels, "
            "not a width and height or shares of the picture."
        )
    return x1, y1, x2, y2


def _score(cell: str) -> float | None:
    """Another tool's scale says nothing, and its box then counts as a sure one."""
    match = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", cell.replace(",", "."))
    score = float(match[1]) / (100 if match[2] else 1) if match else math.inf
    return score if score <= 1 else None


def _keep(cell: str) -> Keep:
    word = cell.casefold()
    if word not in (*_YES, *_NO, "matched", ""):
        raise InputError(f"`keep` is `yes`, `no` or blank, not `{cell}`.")
    return "yes" if word in _YES else "no" if word in _NO else "matched" if word else ""


def _moment(track: str, seconds: str) -> tuple[int | None, float | None]:
    if not (track or seconds):
        return None, None
    if whole_number(track) is None or not re.fullmatch(r"\d+([.,]\d+)?", seconds):
        raise InputError("a video's box needs a whole `track` number and its time in `seconds`.")
    return whole_number(track), float(seconds.replace(",", "."))
