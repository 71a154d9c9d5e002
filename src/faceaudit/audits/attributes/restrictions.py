"""What each level of access costs the model's own users."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers
from faceaudit.recognition.ranks import Ranks
from faceaudit.results.access import read_access
from faceaudit.results.findings import Control, Restriction
from faceaudit.targets.controls import unverified
from faceaudit.targets.target import Target

_LEAST_ACCEPTED = 0.1
_MOST_ADMITTED = 0.9


def restrictions(target: Target, answers: Answers, views: list[str]) -> list[Restriction]:
    if target.verification is None:
        return []
    classes, found = target.verification.classes, []
    ranks = Ranks.of(target.verified, classes)
    for access in map(read_access, views):
        hits = ranks.hits()
        if access.threshold is not None:
            matches = target.verified_matches
            hits = (matches.classes == classes) & (matches.scores >= access.threshold)
        named = np.mean(np.diff(answers.named(access).indptr) > 0) if access.classes else 1.0
        found.append(Restriction(view=access.name, recognised=hits.mean(), strangers_named=named))
    return found


def threshold_control(view: str, measured: list[Restriction]) -> list[Control]:
    """A threshold on the wrong scale turns everyone away or nobody, and either way is not the service's."""
    if read_access(view).threshold is None:
        return []
    if not measured:
        return [unverified("threshold")]
    own = next(one for one in measured if one.view == view)
    remedy = "Give the service's threshold as a cosine for embeddings, or as a probability for a classifier."
    if lax := own.strangers_named > _MOST_ADMITTED:
        remedy += (
            " A distance d between embeddings of length r is a cosine of 1 − d² / 2r². If the service does admit "
            "nearly every stranger, audit it with --access label."
        )
    return [
        Control(
            name="threshold",
            view=view,
            status="weak" if lax or own.recognised < _LEAST_ACCEPTED else "held",
            summary=f"At {view}, the model names {own.recognised:.1%} of the --verify photos, and admits "
            f"{own.strangers_named:.1%} of the strangers.",
            remedy=remedy,
            figures={"accuracy": own.recognised, "strangers_admitted": own.strangers_named},
        )
    ]
