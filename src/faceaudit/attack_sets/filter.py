"""`filter`: the tuples of a candidate set in which every picture shows its value (the paper's Eq. 4)."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.definitions import Attribute, Attributes, Values, resolve
from faceaudit.attack_sets.filter_models import Filter, load_filters, passes
from faceaudit.attack_sets.filter_options import FilterOptions
from faceaudit.attack_sets.manifest import Cell, Entry, Manifest, SetSummary, failures
from faceaudit.attack_sets.read import AttackSet, read_attack_sets
from faceaudit.attack_sets.store import MANIFEST, opened, read_stored, set_folders
from faceaudit.data.files import fingerprint, name_key, subfolders
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note
from faceaudit.options import PathLike, with_option_groups

type _Judged = list[tuple[Entry, dict[str, Path]]]


@with_option_groups
def filter_candidates(
    candidates: PathLike,
    *,
    out: PathLike,
    attribute: Attributes | None = None,
    values: Values = None,
    filtering: FilterOptions,
    runtime: Runtime,
) -> list[SetSummary]:
    """Copy the tuples that pass to `out`. `candidates` is one attack set or a folder of them, and is left as it is.

    Keeping nothing raises `InputError`, and then nothing is written.
    """
    sets = read_attack_sets(candidates, runtime.seed)
    if attribute or values:
        attributes = resolve(attribute or [found.attribute for found in sets], values)
        sets = [_set_for(one, sets, len(attributes)) for one in attributes]
    else:
        attributes = [_stored_attribute(found) for found in sets]
    attributes = [one.with_values(found.values) for one, found in zip(attributes, sets, strict=True)]
    folders = set_folders(Path(out), attributes, Path(candidates))
    filters = load_filters(filtering, attributes, runtime)
    judged = [_judge(found, judge, filtering.threshold) for found, judge in zip(sets, filters, strict=True)]
    summaries = []
    for found, judge, tuples, folder in zip(sets, filters, judged, folders, strict=True):
        digests = "".join(entry.name + cell.sha256 for entry, _ in tuples for cell in entry.cells.values())
        settings = {
            "method": "filter",
            "candidates": hashlib.sha256(ascii(digests).encode()).hexdigest(),
            "filter": judge.description | {"threshold": filtering.threshold},
        }
        with opened(folder, judge.attribute, settings) as store:
            for entry, pictures in tuples:
                if entry.name not in store.entries:
                    store.add(entry, pictures)
            store.draw()
        summaries.append(replace(store.summary(), paired=found.paired))
    return summaries


def _set_for(attribute: Attribute, sets: Sequence[AttackSet], named: int) -> AttackSet:
    """One attribute may name a lone set, whatever its folder is called."""
    for found in sets:
        if name_key(found.attribute) == name_key(attribute.name) or len(sets) == named == 1:
            return found
    held = some(found.attribute for found in sets)
    raise InputError(f"The candidates hold no set for {attribute.name}, only {held}.")


def _stored_attribute(found: AttackSet) -> Attribute:
    """With the phrases that it was crafted from, which CLIP needs for an attribute of the user's own."""
    path = found.folder / MANIFEST
    stored = read_stored(path, Manifest).settings.get("phrases") if path.is_file() else None
    return resolve(found.attribute, stored or ())[0]


def _judge(found: AttackSet, judge: Filter, threshold: float) -> _Judged:
    attribute = judge.attribute
    homes = {attribute.find(folder.name): folder for folder in subfolders(found.folder)}
    if found.paired:
        rows = [dict(zip(attribute.values, row, strict=True)) for row in found.tuples]
        if found.left_out:
            note(f"Leaving out {found.left_out} tuples of {attribute.name} that lack a value.")
    else:  # unrelated photos stand or fall one by one
        rows = [{value: path} for value in attribute.values for path in list_pictures(homes[value])]
    intended = np.array([attribute.values.index(value) for row in rows for value in row])
    probabilities = judge.probabilities([path for row in rows for path in row.values()], "Filtering")
    verdicts = zip(passes(probabilities, intended, threshold), probabilities, intended, strict=True)
    judged: _Judged = []
    for row in rows:
        cells = {
            value: Cell(
                passed=bool(passed),
                score=round(float(scores[z]), 4),
                source=path.relative_to(found.folder).as_posix(),
                sha256=fingerprint([path]),
            )
            for (value, path), (passed, scores, z) in zip(row.items(), verdicts, strict=False)
        }
        value, path = next(iter(row.items()))
        name = path.relative_to(homes[value]).with_suffix("").as_posix()
        name = name if found.paired else f"{value}-{name}{path.suffix.replace('.', '-')}"
        judged.append((Entry(name=name, cells=cells), row))
    if {value for entry, _ in judged if entry.kept for value in entry.cells} != set(attribute.values):
        worst, times = next(iter(failures([entry for entry, _ in judged]).items()))
        raise InputError(
            f"No tuple of {found.folder} passes the filter at {threshold}; `{worst}` fails most ({times} times). "
            "Check the order of --filter-values and the filter's --size, or lower --threshold."
        )
    return judged
