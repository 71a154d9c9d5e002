"""The control on effort: a pass must not be bought by asking too little."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from faceaudit.audits.attributes.controls.areas import held_out_areas, pooled
from faceaudit.audits.attributes.scoring.answers import Queries
from faceaudit.audits.attributes.scoring.attacks import Attack, attacks_for
from faceaudit.audits.attributes.scoring.projection import projected
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.recognition.pixel_classifier import held_out_readings
from faceaudit.reports.wording import counted
from faceaudit.results import metrics
from faceaudit.results.access import Access, read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.inference import inference_of
from faceaudit.results.intervals import rate_bounds
from faceaudit.results.verdict import worst_case

_LEAST_TUPLES = 10
_TELLING_TUPLES = 100  # the paper's. With fewer, finding no trace of the attribute says little.
_ENOUGH_NAMED = 0.8
_ENOUGH_DECIDED = 20
_CLEAR_LEAD = 0.1
_LEVEL = 0.01  # a leak that would grow by no more has levelled off
type Plan = Callable[[str], list[tuple[Attack, Queries]]]  # a view's attacks, each with its queries


def queries_made(
    trial: Trial,
    queries: Queries,
    cap: int | None,
    view: str,
    mostly: str | None,
    findings: list[Finding],
    plan: Plan,
) -> Control:
    """Only a limit that allows for what more queries would leak can pass.

    `mostly` is the level of access that most answers keep to, and `findings` are this attribute's, in every view.
    """
    spent = cap is not None and queries.own.size + len(queries.own) > cap
    queries, access = queries.capped(cap), read_access(view)
    tuples = queries.own.shape[1]
    budget = max(inference_of(finding).queries for finding in findings if finding.view == view)
    summary = f"The attacker made {budget} queries, with {counted(tuples, 'tuple')} for this attribute"
    figures: dict[str, float] = {"queries": budget, "tuples": tuples}
    full = worst_case([finding for finding in findings if finding.view == "logits"])
    best = max(findings, key=lambda finding: finding.leakage.value if finding.leakage else 0)
    # Outputs whose top classes tell more than the whole do are noise beyond those.
    noisy = bool(
        full and best.leakage and best.leakage.value > full.value + _CLEAR_LEAD and best.leakage.low > 0
    )
    telling = access if access.classes else read_access(mostly or (best.view if noisy else view))
    floor, enough = None, tuples >= _LEAST_TUPLES or spent
    if spent:
        summary = f"{summary}, which is all that the cap of {cap} allows"
    elif telling.classes:
        named = (
            len(np.unique(trial.answers.named(telling)[queries.own.ravel()].indices)) / trial.answers.classes
        )
        figures["classes_named"] = named
        summary += f", whose answers named {named:.0%} of the classes"
    if trial.labelled and not spent:
        times = cap / queries.own.size if cap else math.inf
        reach = _projection(trial, queries, findings, plan)
        views = {view} if access.classes else {view, best.view}
        # A part of the logits cannot reveal more than all of them.
        whole = full and access.classes and not (noisy or mostly)
        decided = 0.0
        if figures.get("classes_named", 1) < _ENOUGH_NAMED:
            # More queries would do for the other classes what these did for the named ones.
            decided = _among_decided(trial, queries, telling)
            summary += f"; among those it could decide, leakage is up to {decided:.2f}"
            decided *= _reach(figures["classes_named"], trial.answers.classes, times)

        def estimate(times: float) -> float:
            own = max(decided, *(reach(one, times) for one in views))
            return min(own, reach("logits", times)) if whole and tuples >= _TELLING_TUPLES else own

        # A baseline faced the same tuples, so the comparison only needs enough of them to see a leak.
        figures["baseline_floor"] = estimate(min(times, max(1, _TELLING_TUPLES / tuples)))
        if (most := estimate(times)) > reach(view, 1) + _LEVEL or decided:
            floor = most
            summary += (
                f". With {'all that the cap allows' if cap else 'more'}, leakage could reach {most:.2f}"
            )
    return Control(
        name="queries",
        subject=trial.attribute,
        view=view,
        status="held" if enough else "weak",
        summary=f"{summary}." if enough else f"{summary}. It takes at least {_LEAST_TUPLES} tuples.",
        remedy=_remedy(cap, tuples, bool(telling.classes)),
        figures=figures,
        floor=floor,
    )


def _projection(
    trial: Trial, queries: Queries, findings: list[Finding], plan: Plan
) -> Callable[[str, float], float]:
    """Gives the upper end of a view's leakage with so many times the tuples."""

    @cache
    def responds() -> bool:
        """Whether the outputs tell the attack pictures' own values apart."""
        outputs = trial.answers.standardised(queries.own, trial.answers.anchors)
        return pooled(held_out_areas(held_out_readings(outputs))).reaches(0.5)

    def reach(view: str, times: float) -> float:
        planned = {attack.name: (attack, used) for attack, used in plan(view)}
        own = [(finding, finding.leakage) for finding in findings if finding.view == view and finding.leakage]
        growing = [pair for pair in own if pair[1].low > 0]
        if not growing:
            growing = [max(own, key=lambda pair: pair[1].value)]
            # Outputs that ignore the attribute give scores that are all noise, and yet hide nothing.
            if not responds():
                times = min(times, max(1, _TELLING_TUPLES / queries.own.shape[1]))
        return max(
            *(leakage.high for _, leakage in own),
            *(
                projected(leakage.high, f.chance, trial.reliability(*planned[f.attack.unsigned]), times)
                for f, leakage in growing
            ),
        )

    return reach


def _among_decided(trial: Trial, queries: Queries, access: Access) -> float:
    votes = trial.scores(attacks_for(access.name, several_sets=False)[0], queries)
    leading = metrics.leaders(votes, trial.present)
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


def _remedy(cap: int | None, tuples: int, restricted: bool) -> str:
    if cap:
        return f"Use an attack set of {cap} pictures, as many as the cap allows, or lower the cap."
    named = f", and enough for its answers to name {_ENOUGH_NAMED:.0%} of the classes" if restricted else ""
    return (
        f"Use a larger attack set, to see where the leak levels off: {max(_TELLING_TUPLES, 3 * tuples)} tuples or "
        f"more{named}. Or hold each caller to a cap, and state it with --max-queries."
    )
