"""What a reader needs to know about a test besides its figures. No note names a person."""

from collections.abc import Mapping, Sequence

import numpy as np

from faceaudit.audits.reidentification.attack import Attacked, Subject, strongest
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.regions.geometry import CENTRAL
from faceaudit.results.intervals import clustered_leakage


def smallest_limit(split: GalleryProbeSplit) -> str:
    person, chance = split.probe_person, 1 / len(split.index)
    least = clustered_leakage(np.full(len(person), chance), person, chance).high
    return (
        f"{len(person)} probes of {len(set(person.tolist()))} people are matched against {len(split.index)} "
        f"candidates. With that number, no limit under {np.ceil(100 * least) / 100:.2f} can be passed."
    )


def about_split(split: GalleryProbeSplit, mode: str) -> list[str]:
    notes = [smallest_limit(split)]
    if mode == "centre":
        left, top, right, bottom = CENTRAL
        notes.append(
            f"The face is taken to be a central box: {left:.0%} to {right:.0%} across and {top:.0%} to {bottom:.0%} "
            "down the picture's central square. --faces detect finds it instead."
        )
    if split.holds_original:
        notes.append(
            f"For {split.holds_original} of the {len(split.probes)} pictures, the attacker holds the original. "
            "That is the worst case; other photos of each person in the gallery give the usual one."
        )
    if split.seen_once:
        notes.append(
            f"{len(split.seen_once)} faces were matched with their own original, since no other photo of "
            "them was used. That is the worst case, and it is measured in the face view only."
        )
    if split.copies:
        notes.append(f"{split.copies} gallery photos were left out for being the same picture as a probe.")
    return notes


def about_replacements(subjects: Sequence[Subject], attacked: Mapping[Subject, Attacked]) -> list[str]:
    """A drawn face holds nothing of the old one, so whatever it gives away came from around it."""
    notes = []
    for subject in subjects:
        if subject.blanked and subject.method and subject.method.kind.draws:
            face = strongest(attacked[subject].outcomes, "face")[1]
            around = strongest(attacked[subject.blanked].outcomes, "scene")[1]
            notes.append(
                f"{subject.name} never sees the face. Its face view names {face.accuracy:.0%} against a chance of "
                f"{1 / face.people:.1%}; any gap comes from the surroundings that the new face is drawn to match, "
                f"which alone name {around.accuracy:.0%}."
            )
    return notes
