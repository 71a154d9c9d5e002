"""Groups of members, which an average can hide. Each is a mask over `Folders.members`."""

from pathlib import Path

import numpy as np

from faceaudit.audits.membership.photos import TRAINED, Folders
from faceaudit.audits.membership.scoring import LEAST_PEOPLE, Calls
from faceaudit.data.files import name_key
from faceaudit.data.people import find_classes
from faceaudit.data.tables import is_blank, read_table
from faceaudit.errors import InputError

STOOD_OUT = "the fifth whose other photos stood out most"
_KEYS = (
    "class",
    "folder",
    "class_name",
    "name",
    "identity",
    "person",
    "idx",
    "index",
    "class_idx",
    "class_id",
    "id",
)


def known_groups(folders: Folders, labels: Path | None) -> dict[str, np.ndarray]:
    groups = _labelled(labels, folders.members) if labels else {}
    if TRAINED in folders.people:
        counts = np.array(list(map(len, folders.people[TRAINED].values())))
        middle = int(np.median(counts[counts > 0]))
        groups[f"people with over {middle} training photos"] = counts > middle
    return groups


def _labelled(path: Path, members: list[str]) -> dict[str, np.ndarray]:
    table = read_table(path, _KEYS)
    keys = [key for key in _KEYS if key in table.columns]
    matched = [find_classes(members, table.column(key)) for key in keys]
    rows = min(matched, key=lambda rows: rows.count(None), default=[None])
    if 2 * rows.count(None) > len(rows):
        raise InputError(
            f"{path} does not name most of the --members. Give their folders' names in a column `class`."
        )
    groups = {}
    for column in (name for name in table.columns if name not in (*keys, "", "source")):
        cells = table.column(column)
        values = np.array(
            ["" if row is None or is_blank(cells[row]) else name_key(cells[row]) for row in rows]
        )
        for value, count in zip(*np.unique(values, return_counts=True), strict=True):
            if value and count >= LEAST_PEOPLE:
                groups[f"people whose {column} is {value}"] = values == value
    return groups


def stood_out(calls: Calls) -> np.ndarray:
    """A mask over the trials. Each is chosen by its person's other trials, so that luck cannot count twice."""
    trials = calls.trials
    totals, counts = (np.bincount(trials.person, x * trials.member) for x in (calls.scores, 1))
    others = counts[trials.person] - 1
    if not (able := trials.member & (others > 0)).any():
        return able
    rest = (totals[trials.person] - calls.scores) / np.maximum(others, 1)
    return able & (rest > np.quantile(rest[able], 0.8))
