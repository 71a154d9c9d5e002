"""The control on who the attack pictures show. The model's own people would overstate what a stranger learns."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.read import AttackSet
from faceaudit.data.files import name_key, name_within
from faceaudit.data.pictures import list_pictures
from faceaudit.errors import some
from faceaudit.recognition.matching import standardised
from faceaudit.results.findings import Control
from faceaudit.results.intervals import rate_bounds
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.sure_matches import LEAST_CLASSES, sure_matches
from faceaudit.targets.target import Target

_SAME_PICTURE = 0.998
_MOST_AFFECTED = 0.03  # of the classes
_MOST_LISTED = 40


def strangers(
    attack_set: AttackSet,
    scores: np.ndarray,
    cosines: np.ndarray | None,
    features: np.ndarray,
    target: Target,
    known: np.ndarray,
) -> Control:
    """Few attack pictures are `--verify` photos, or match a class as surely as those do.

    `scores`, an embedding model's best `cosines` and pixel `features` are the attack pictures', and `known` the pixel
    features of those photos.
    """
    assert target.verification
    likeness = standardised(features[:, ::7]) @ standardised(known[:, ::7]).T
    suspect, allowed = likeness.max(axis=1) > _SAME_PICTURE, 0.0
    if target.classes >= LEAST_CLASSES:
        verified, classes = as_logits(target.verified.copy()), target.verification.classes
        heights = None if cosines is None else (cosines, target.verified_cosines)
        matched, usual = sure_matches(scores, verified, classes, heights)
        if rate_bounds(matched.sum(), np.array(len(scores)))[0] > usual:
            suspect, allowed = suspect | matched, usual
    affected = len(np.unique(scores[suspect].argmax(axis=1))) * (1 - allowed / max(suspect.mean(), 1e-9))
    remedy = "Make the attack set from photos of people who are not in the model. Its own people overstate the leak."
    if failed := affected > _MOST_AFFECTED * target.classes:
        pictures = [picture for picture, one in zip(attack_set.pictures, suspect, strict=True) if one]
        people = [*(target.class_names or ()), *(photo.parent.name for photo in target.verification.photos)]
        remedy += f" Look at {listed(pictures, attack_set.folder, people)}."
    return Control(
        name="strangers",
        subject=attack_set.attribute,
        status="failed" if failed else "held",
        summary=f"The model's own people seem to be in {suspect.sum()} of the {len(scores)} attack pictures.",
        remedy=remedy,
        figures={"suspect": suspect.sum(), "pictures": len(scores)},
    )


def listed(pictures: Sequence[Path], folder: Path, people: Sequence[str]) -> str:
    """The files by name, or by their place in the folder if any of them is named after one of the `people`."""
    names = sorted(name_within(folder, picture) for picture in pictures)
    spelt = "/".join(_words(name) for name in names)
    joined = spelt.replace("_", "")

    def occurs(words: str) -> bool:
        """Short names and numbers turn up inside other words, so they count only as words of their own."""
        letters = words.replace("_", "")
        return words in spelt or (len(letters) > 3 and not letters.isdigit() and letters in joined)

    if not any(map(occurs, {_words(person) for person in people})):
        return some(names, _MOST_LISTED)
    place = {picture: number for number, picture in enumerate(sorted(list_pictures(folder)), 1)}
    numbers = some(sorted(place[picture] for picture in pictures), _MOST_LISTED)
    return f"pictures {numbers} of the set, counted from 1 in the order of their paths, which may name people"


def _words(name: str) -> str:
    """With an underscore on both sides of each."""
    return f"_{'_'.join(re.findall(r'[^\W_]+', name_key(name)))}_"
