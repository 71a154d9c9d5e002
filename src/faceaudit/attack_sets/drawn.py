"""Attack sets that are drawn in memory from labelled strangers, with nothing to craft."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from faceaudit.attack_sets import pairing
from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.labelled_photos import other_labels, read_labelled
from faceaudit.attack_sets.read import AttackSet
from faceaudit.attack_sets.vocabulary import attribute_spellings
from faceaudit.data.files import name_key
from faceaudit.data.photo_labels import read_photo_labels
from faceaudit.errors import InputError, some
from faceaudit.execution.progress import note

_MOST_TUPLES = 1600


def draw_attack_sets(
    photos: Path, table: Path, wanted: Mapping[str, list[str]], seed: int
) -> list[AttackSet]:
    """Every tuple that the photos allow, those that agree best on their other labels first.

    `wanted` maps each attribute to its values. One that the table lacks is left out.
    """
    spellings = {name: [*map(name_key, attribute_spellings(name))] for name in wanted}
    headers = read_photo_labels(table, photos, [*chain(*spellings.values()), "male"]).columns.keys()
    shared = [
        Attribute(name, dict.fromkeys(wanted[name], "")) for name in wanted if headers & spellings[name]
    ]
    if not shared:
        raise InputError(f"{table} has no column for {some(wanted)}, which --labels has. Add one.")
    if absent := [name for name in wanted if not headers & spellings[name]]:
        note(f"{table.name} has no column for {some(absent)}, so that is not audited.")
    labelled, attributes, values = read_labelled(photos, table, shared)
    # By path, so that the order of the table's rows changes nothing.
    order = np.random.default_rng(seed).permutation(np.argsort(list(map(str, labelled.photos))))
    sets = []
    for attribute, value in zip(attributes, values, strict=True):
        labels = other_labels(labelled, attribute)[1]
        pools = [order[value[order] == z] for z in range(len(attribute.values))]
        rows = pairing.match(labels, pairing.shortlist(labels, pools, _MOST_TUPLES // 2), _MOST_TUPLES)
        tuples = [[labelled.photos[index] for index in row] for row in rows.tolist()]
        sets.append(AttackSet(attribute.name, photos, attribute.values, tuples, paired=True, left_out=0))
    return sets
