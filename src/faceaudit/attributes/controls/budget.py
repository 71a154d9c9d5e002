"""The control on effort: a pass must not be bought by asking too little."""

import numpy as np

from faceaudit.attributes.scoring import metrics
from faceaudit.attributes.scoring.answers import Queries
from faceaudit.attributes.scoring.attacks import attacks_for, revealed
from faceaudit.attributes.scoring.trial import Trial
from faceaudit.results.findings import Control, Finding
from faceaudit.results.verdict import worst_case

_LEAST_TUPLES = 10
_ENOUGH_TUPLES = 100  # the paper's; its accuracy has about levelled off there
_ENOUGH_NAMED = 0.8
_CLEAR_LEAD = 0.1


def queries_made(
    trial: Trial, queries: Queries, view: str, mostly: str | None, findings: list[Finding]
) -> Control:
    """Where more queries would plainly leak more, only a limit that allows for that can pass.

    `mostly` is the level of access that most answers keep to, and `findings` are this attribute's, in every view.
    """
    own, tuples = [finding for finding in findings if finding.view == view], queries.own.shape[1]
    budget = max(finding.inference.queries for finding in own if finding.inference)
    summary = f"The attacker made {budget} queries, {tuples} tuples of them for this attribute"
    figures: dict[str, float] = {"queries": budget, "tuples": tuples}
    full = worst_case([finding for finding in findings if finding.view == "logits"])
    best = max(findings, key=lambda finding: finding.leakage.value if finding.leakage else 0)
    # Outputs whose top classes tell more than the whole do are noise beyond those.
    noisy = bool(
        full and best.leakage and best.leakage.value > full.value + _CLEAR_LEAD and best.leakage.low > 0
    )
    telling = view if revealed(view) else mostly or (best.view if noisy else view)
    floor = (
        max(map(_extrapolated, own))
        if tuples < _ENOUGH_TUPLES and trial.labelled and not revealed(view)
        else None
    )
    if k := revealed(telling):
        named = np.isin(np.arange(trial.answers.classes), trial.answers.top(k)[queries.own.ravel()].indices)
        figures["classes_named"] = named.mean()
        summary += f", whose answers named {named.mean():.0%} of the classes"
        if named.mean() < _ENOUGH_NAMED and trial.labelled:
            # More queries would do for the other classes what these did for the named ones.
            leading = metrics.leaders(
                trial.scores(attacks_for(telling, several_sets=False)[0], queries), trial.present
            )
            answered = np.where(leading.sum(axis=0) < trial.present.sum(), trial.truth, -1)
            decided = (
                abs(metrics.leakage(leading, answered).value)
                if len(set(answered.tolist()) - {-1}) > 1
                else 1.0
            )
            summary += f"; among those it could decide, leakage is {decided:.2f}"
            if full and tuples >= _ENOUGH_TUPLES and not (noisy or mostly):
                decided = min(decided, full.high)  # a part of the logits cannot reveal more than all of them
            floor = max(floor or 0, decided)
    return Control(
        name="queries",
        subject=trial.attribute,
        view=view,
        status="held" if tuples >= _LEAST_TUPLES else "weak",
        summary=f"{summary}.",
        remedy=f"Use a larger attack set: {_ENOUGH_TUPLES} tuples or more"
        + (f", and enough for its answers to name {_ENOUGH_NAMED:.0%} of the classes." if k else "."),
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
