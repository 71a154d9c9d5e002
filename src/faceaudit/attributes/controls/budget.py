"""The control on effort: a pass must not be bought by asking too little."""

import numpy as np

from faceaudit.attributes.scoring import metrics
from faceaudit.attributes.scoring.answers import Queries
from faceaudit.attributes.scoring.attacks import attacks_for, revealed
from faceaudit.attributes.scoring.trial import Trial
from faceaudit.results.findings import Control, Finding

_LEAST_TUPLES = 10
_ENOUGH_TUPLES = 100  # the paper's; its accuracy has about levelled off there
_ENOUGH_NAMED = 0.8


def queries_made(trial: Trial, queries: Queries, view: str, findings: list[Finding]) -> Control:
    """Where more queries would plainly leak more, only a limit that allows for that can pass.

    `findings` are this attribute's, in every view.
    """
    full = [f.leakage.high for f in findings if f.view == "logits" and f.leakage]
    findings = [finding for finding in findings if finding.view == view]
    tuples, k = queries.own.shape[1], revealed(view)
    budget = max(finding.inference.queries for finding in findings if finding.inference)
    summary = f"The attacker made {budget} queries, {tuples} tuples of them for this attribute"
    figures: dict[str, float] = {"queries": budget, "tuples": tuples}
    floor = None
    if k is not None:
        named = np.isin(np.arange(trial.answers.classes), trial.answers.top(k)[queries.own.ravel()].indices)
        figures["classes_named"] = named.mean()
        summary += f", whose answers named {named.mean():.0%} of the classes"
        if named.mean() < _ENOUGH_NAMED and trial.labelled:
            # More queries would do for the other classes what these did for the named ones.
            scores = trial.scores(attacks_for(view, several_sets=False)[0], queries)
            answered = np.where(named & (np.ptp(scores, axis=0) > 0), trial.truth, -1)
            counts = metrics.confusion(scores, answered, trial.present)
            floor = metrics.leakage(counts, 1).value if np.count_nonzero(counts.sum(axis=1)) > 1 else 1.0
            summary += f"; among those it could decide, leakage is {floor:.2f}"
            if full and tuples >= _ENOUGH_TUPLES:
                floor = min(floor, max(full))  # a part of the logits cannot reveal more than all of them
    elif tuples < _ENOUGH_TUPLES and trial.labelled:
        floor = max(map(_extrapolated, findings))
    return Control(
        name="queries",
        subject=trial.attribute,
        view=view,
        status="held" if tuples >= _LEAST_TUPLES else "weak",
        summary=f"{summary}.",
        remedy=f"Use a larger attack set: {_ENOUGH_TUPLES} tuples or more"
        + ("." if k is None else f", and enough for its answers to name {_ENOUGH_NAMED:.0%} of the classes."),
        figures=figures,
        floor=floor,
    )


def _extrapolated(finding: Finding) -> float:
    """The upper end, raised by what the last three- to tenfold growth in tuples gained."""
    curve = finding.inference.by_tuples if finding.inference else []
    earlier = [point for point in curve if 3 * point.x <= curve[-1].x]
    gain = (curve[-1].accuracy - earlier[-1].accuracy) / (1 - finding.chance) if earlier else 0.0
    if finding.leakage is None:
        return 1.0
    # Without a leak, what looks like growth is noise.
    return min(1.0, finding.leakage.high + (max(gain, 0.0) if finding.leakage.low > 0 else 0.0))
