"""Photos of strangers with a table of their values."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.attack_sets import pairing
from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.vocabulary import PHRASES, attribute_name, attribute_spellings
from faceaudit.data.files import name_key
from faceaudit.data.photo_labels import PhotoLabels, read_photo_labels
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note

MOST_VALUES = 20


def read_labelled(
    photos: Path, table: Path, wanted: Sequence[Attribute]
) -> tuple[PhotoLabels, list[Attribute], list[np.ndarray]]:
    """The table, each attribute with the values that the table has, and each photo's index among those, or -1."""
    spellings = [name for attribute in wanted for name in attribute_spellings(attribute.name)]
    labelled = read_photo_labels(table, photos, [*spellings, "male"])  # CelebA's header for gender
    if labelled.missing:
        note(f"{labelled.missing} photos that {table.name} names are not in {photos}.")
    found = [_values(attribute, labelled, table) for attribute in wanted]
    return labelled, [attribute for attribute, _ in found], [values for _, values in found]


def other_labels(labelled: PhotoLabels, attribute: Attribute) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """What a tuple should hold equal: each other column's levels, and all of them as features of the photos."""
    # CelebA's `Male` and `Black_Hair` are the attribute itself.
    others = {
        name: pairing.indicators(cells)
        for name, cells in sorted(labelled.columns.items())
        if name_key(attribute_name(name)) != name_key(attribute.name) and not attribute.find(name)
    }
    main = [name for name in others if attribute_name(name) in PHRASES]
    return others, pairing.label_features(others, main, len(labelled.photos))


def _values(attribute: Attribute, labelled: PhotoLabels, table: Path) -> tuple[Attribute, np.ndarray]:
    key = labelled.find(*attribute_spellings(attribute.name))
    cells = labelled.columns[key]
    written = sorted(set(cells) - {""})
    if not attribute.values:
        distinct = list({name_key(cell): cell for cell in written}.values())
        if not 2 <= len(distinct) <= MOST_VALUES:
            raise InputError(
                f"{table} has {len(distinct)} different values under `{key}`, where an attribute has 2 to "
                f"{MOST_VALUES}. Group them, or choose some with --value."
            )
        attribute = attribute.with_values(distinct)
    meaning = {cell: attribute.find(cell) for cell in written}
    present = [value for value in attribute.values if value in meaning.values()]
    if len(present) < 2:
        raise InputError(
            f"{table} has {some(written) or 'nothing'} under `{key}`, where two or more of {some(attribute.values)} "
            "are needed. Write the values in those words, or name the table's own with --value."
        )
    if absent := [value for value in attribute.values if value not in present]:
        note(f"No photo is labelled {some(absent)}, so the set for {attribute.name} cannot test that.")
    if others := [cell for cell in written if meaning[cell] is None]:
        note(f"Leaving out photos whose {attribute.name} is {some(others)}. Choose the values with --value.")
    index = {cell: present.index(value) for cell, value in meaning.items() if value}
    return attribute.with_values(present), np.array([index.get(cell, -1) for cell in cells])
