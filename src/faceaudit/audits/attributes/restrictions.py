"""What each level of access costs the model's own users."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers
from faceaudit.recognition.ranks import Ranks
from faceaudit.results.access import read_access
from faceaudit.results.findings import Control, Restriction
from faceaudit.targets.controls import unverified
from faceaudit.targets.target import Target

_LEAST_ACCEPTED = 0.1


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
    """A threshold on the wrong scale turns everyone away, and so seems to stop the attack."""
    if read_access(view).threshold is None:
        return []
    if not measured:
        return [unverified("threshold")]
    accepted = next(one.recognised for one in measured if one.view == view)
    return [
        Control(
            name="threshold",
            view=view,
            status="held" if accepted >= _LEAST_ACCEPTED else "weak",
            summary=f"At {view}, the model names {accepted:.1%} of the --verify photos.",
            remedy="Give the service's threshold as a cosine for embeddings, or as a probability for a classifier.",
            figures={"accuracy": accepted},
        )
    ]
