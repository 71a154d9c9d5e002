"""The previous model as the baseline. Nothing about any person outlives the comparison."""

import numpy as np

from faceaudit.audits.attributes.evaluate import Attacked
from faceaudit.audits.attributes.measure import Measured
from faceaudit.audits.attributes.scoring.paired import margins, paired_rise
from faceaudit.errors import InputError
from faceaudit.results.baseline import check_comparable, references
from faceaudit.results.gate import Reference
from faceaudit.results.verdict import grouped
from faceaudit.targets.target import Target

_LEAST_SHARED = 0.9


def paired_references(new: Measured, old: Measured, name: str) -> list[Reference]:
    check_comparable(new.result, old.result, name)
    ours, theirs = _same_people(new.target, old.target, name)
    found = []
    before = {attribute.trial.attribute: attribute for attribute in old.attributes}
    for reference, attribute in zip(references(old.result, name, new.result), new.attributes, strict=True):
        truth = attribute.trial.truth[ours]
        known = (truth >= 0) & (truth == before[reference.subject].trial.truth[theirs])
        if len(np.unique(truth[known])) < 2 or known.sum() < _LEAST_SHARED * np.sum(
            attribute.trial.truth >= 0
        ):
            found.append(reference)  # too many are new, whom pairing would leave out
            continue
        now = margins(_worst_scores(new, attribute)[:, ours[known]], truth[known])
        then = margins(_worst_scores(old, before[reference.subject])[:, theirs[known]], truth[known])
        rise = paired_rise(now, then, truth[known], len(new.attributes))
        found.append(reference.model_copy(update={"rise": rise}))
    return found


def _same_people(new: Target, old: Target, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The classes that the two share, as each numbers them."""
    if new.class_names and old.class_names:
        return np.intersect1d(new.class_names, old.class_names, return_indices=True)[1:]
    if new.classes != old.classes:
        raise InputError(
            f"{name} has {old.classes} classes and the new model {new.classes}, with no names to pair them by. "
            "Audit it by itself, and give its result as the baseline."
        )
    return np.arange(new.classes), np.arange(new.classes)


def _worst_scores(measured: Measured, attribute: Attacked) -> np.ndarray:
    worst = next(
        r.worst for r in grouped(measured.result) if r.gated and r.subject == attribute.trial.attribute
    )
    return next(
        attribute.trial.scores(one, queries)
        for attack, queries in attribute.attacks(worst.view)
        for one in (attack, attack.negated())
        if one.name == worst.attack
    )
