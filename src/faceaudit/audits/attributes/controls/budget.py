"""The control on effort: a pass must not be bought by asking too little."""

import numpy as np

from faceaudit.audits.attributes.detail import inference_of
from faceaudit.audits.attributes.scoring import metrics
from faceaudit.audits.attributes.scoring.answers import Queries
from faceaudit.audits.attributes.scoring.attacks import attacks_for
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.results.access import Access, read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.intervals import rate_bounds
from faceaudit.results.verdict import worst_case

_LEAST_TUPLES = 10
_ENOUGH_TUPLES = 100  # the paper's; its accuracy has about levelled off there
_ENOUGH_NAMED = 0.8
_ENOUGH_DECIDED = 20
_CLEAR_LEAD = 0.1


def queries_made(
    trial: Trial, queries: Queries, cap: int | None, view: str, mostly: str | None, findings: list[Finding]
) -> Control:
    """Where more queries would plainly leak more, only a limit that allows for that can pass.

    `mostly` is the level of access that most answers keep to, and `findings` are this attribute's, in every view.
    """
    spent = cap is not None and queries.own.size + len(queries.own) > cap
    queries, access = queries.capped(cap), read_access(view)
    own = [finding for finding in findings if finding.view == view]
    tuples = queries.own.shape[1]
    budget = max(inference_of(finding).queries for finding in own)
    summary = f"The attacker made {budget} queries, {tuples} tuples of them for this attribute"
    figures: dict[str, float] = {"queries": budget, "tuples": tuples}
    full = worst_case([finding for finding in findings if finding.view == "logits"])
    best = max(findings, key=lambda finding: finding.leakage.value if finding.leakage else 0)
    # Outputs whose top classes tell more than the whole do are noise beyond those.
    noisy = bool(
        full and best.leakage and best.leakage.value > full.value + _CLEAR_LEAD and best.leakage.low > 0
    )
    telling = access if access.classes else read_access(mostly or (best.view if noisy else view))
    floor = (
        max(map(_extrapolated, own))
        if tuples < _ENOUGH_TUPLES and trial.labelled and not access.classes
        else None
    )
    if spent:
        summary = f"{summary}, which is all that the cap of {cap} allows"
        floor = None
    elif telling.classes:
        named = (
            len(np.unique(trial.answers.named(telling)[queries.own.ravel()].indices)) / trial.answers.classes
        )
        figures["classes_named"] = named
        summary += f", whose answers named {named:.0%} of the classes"
        if named < _ENOUGH_NAMED and trial.labelled:
            # More queries would do for the other classes what these did for the named ones.
            decided = _among_decided(trial, queries, telling)
            summary += f"; among those it could decide, leakage is up to {decided:.2f}"
            if full and tuples >= _ENOUGH_TUPLES and not (noisy or mostly):
                decided = min(decided, full.high)  # a part of the logits cannot reveal more than all of them
            if cap:
                decided *= _reach(named, trial.answers.classes, cap / queries.own.size)
            floor = max(floor or 0, decided)
    return Control(
        name="queries",
        subject=trial.attribute,
        view=view,
        status="held" if tuples >= _LEAST_TUPLES or spent else "weak",
        summary=f"{summary}.",
        remedy=_remedy(cap, bool(telling.classes)),
        figures=figures,
        floor=floor,
    )


def _among_decided(trial: Trial, queries: Queries, access: Access) -> float:
    counted = trial.scores(attacks_for(access.name, several_sets=False)[0], queries)
    leading = metrics.leaders(counted, trial.present)
    answered = np.where(leading.sum(axis=0) < trial.present.sum(), trial.truth, -1)
    if len(set(answered.tolist()) - {-1}) < 2:
        return 1.0
    leakage = metrics.leakage(leading, answered)
    few = np.sum(answered >= 0) < _ENOUGH_DECIDED
    return min(1.0, max(leakage.high, -leakage.low)) if few else abs(leakage.value)


def _reach(named: float, classes: int, times: float) -> float:
    """The most of the classes that so many times the queries would name."""
    share = rate_bounds(np.array(named * classes), np.array(classes))[1]
    return float(1 - (1 - share) ** times)


def _remedy(cap: int | None, restricted: bool) -> str:
    if cap:
        return f"Use an attack set of {cap} pictures, as many as the cap allows, or lower the cap."
    larger = f"Use a larger attack set: {_ENOUGH_TUPLES} tuples or more"
    if not restricted:
        return f"{larger}."
    return (
        f"{larger}, and enough for its answers to name {_ENOUGH_NAMED:.0%} of the classes. Or state a cap with "
        "--max-queries."
    )


def _extrapolated(finding: Finding) -> float:
    """The upper end, raised by what the last three- to tenfold growth in tuples gained."""
    curve = inference_of(finding).by_tuples
    earlier = [point for point in curve if 3 * point.x <= curve[-1].x]
    gain = (curve[-1].accuracy - earlier[-1].accuracy) / (1 - finding.chance) if earlier else 0.0
    if finding.leakage is None:
        return 1.0
    # Without a leak, what looks like growth is noise.
    return min(1.0, finding.leakage.high + (max(gain, 0.0) if finding.leakage.low > 0 else 0.0))
