"""How a repair's leak grows with the attacker's photos, up to as many as the repair had."""

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import attacks_for
from faceaudit.audits.attributes.scoring.metrics import balanced_accuracy, leaders
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.models.transport import Transport, applied
from faceaudit.results.findings import Point
from faceaudit.targets.enrolment import Enrolment
from faceaudit.workflows.repair.embedded import EmbeddedPeople

_STEPS = (25, 100, 200, 400, 1000)
_MOST_PHOTOS = 2400


def growth(
    embedded: EmbeddedPeople, weights: Transport, rows: np.ndarray, values: np.ndarray, truth: np.ndarray
) -> list[Point]:
    """`x` is the attacker's photos of each value, or all of a rarer one's. None of the `rows` was fitted."""
    groups = [np.flatnonzero(values == value) for value in range(values.max() + 1)]
    enrolment = Enrolment(applied(weights, embedded.members), embedded.person)
    most = min(max(map(len, groups)), _MOST_PHOTOS // len(groups))
    points = []
    for photos in (*(step for step in _STEPS if step < most), most):
        # A rarer value's photos are repeated, so that it weighs as much as the others.
        mapped = applied(weights, rows[np.concatenate([np.resize(group, photos) for group in groups])])
        answers = Answers(enrolment.scores(mapped), (mapped, enrolment.templates))
        trial = Trial("", [""] * len(groups), answers, truth)
        queries = Queries(np.arange(len(mapped)).reshape(len(groups), -1))
        attacks = [
            a for view in ("embedding", "logits") for a in attacks_for(view, False, True) if not a.joint
        ]
        accuracies = [
            balanced_accuracy(leaders(trial.scores(one, queries), trial.present), truth)
            for attack in attacks
            for one in (attack, attack.negated())
        ]
        points.append(Point(x=photos, accuracy=max(accuracies)))
    return points
