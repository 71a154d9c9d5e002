"""The gate: from findings, controls and exposures to a verdict, with its reasons."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from itertools import product

from faceaudit.errors import InputError, some
from faceaudit.results.findings import Control, Finding, Interval
from faceaudit.results.gate import Gate, Limit, Waiver
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result, Verdict

_SEVERITY: list[Verdict | None] = ["pass", None, "inconclusive", "fail"]
# With few people no rise is ever beyond noise, and that must not count as "no worse".
_WIDEST_RISE = 0.5


@dataclass(frozen=True)
class Ruling:
    """What the gate makes of one subject in one view."""

    subject: str
    view: str
    gated: bool
    findings: list[Finding]  # every attack in this view or a narrower one, the strongest first
    verdict: Verdict | None = None
    reason: str = "no limit applies"
    limit: float | None = None
    rise: Interval | None = None  # over the baseline
    waiver: Waiver | None = None  # in force: the verdict shows, but does not count
    blockers: tuple[Control, ...] = ()

    @property
    def worst(self) -> Finding:
        return self.findings[0]

    @property
    def own(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.view == self.view]

    @property
    def groups(self) -> list[tuple[str, Interval]]:
        """The leakage of each group of people, under each attack."""
        return [group for finding in self.findings if finding.detail for group in finding.detail.groups()]

    @property
    def counted(self) -> Verdict | None:
        """A waiver accepts a measured risk. It does not excuse a broken measurement."""
        return ("inconclusive" if self.blockers else "pass") if self.waiver else self.verdict


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict | None
    rulings: list[Ruling]
    blockers: list[Control]  # the controls that stand in the way of a pass
    shown: list[Ruling]  # those that lead a report

    @property
    def gated(self) -> list[Ruling]:
        return [ruling for ruling in self.rulings if ruling.gated]

    @property
    def by_waiver(self) -> bool:
        waived = any(ruling.waiver and ruling.verdict != "pass" for ruling in self.gated)
        return self.verdict == "pass" and waived


def judge(result: Result, gate: Gate) -> Result:
    """The result under this gate."""
    gated = [finding for finding in result.findings if finding.gated]
    kind = audit_kind(result.kind)
    if result.findings and not kind.proved(result):
        views = {finding.view for finding in gated}
        check_gate(
            gate, {finding.subject for finding in gated}, {*views, *kind.occasional}, optional=kind.occasional
        )
    judged = result.model_copy(update={"gate": gate})
    return judged.model_copy(update={"verdict": assess(judged).verdict})


def check_gate(
    gate: Gate,
    subjects: Collection[str],
    views: Collection[str],
    has_baseline: bool = False,
    optional: Collection[str] = (),
) -> None:
    """Refuse a limit or a waiver that would never apply, and a finding that no limit covers."""
    rules: list[Limit | Waiver] = [*gate.limits, *gate.waivers]
    for rule in rules:
        for given, known in ((rule.subject, subjects), (rule.view, views)):
            if given is not None and given not in known:
                raise InputError(
                    f"The {type(rule).__name__.lower()} for `{given}` matches no gated finding. "
                    f"Those are: {some(sorted(known), 12) or 'none'}."
                )
    if gate.is_set and not (gate.baseline or has_baseline):
        pairs = product(sorted(subjects), sorted(set(views).difference(optional)))
        if loose := [f"{s} ({v})" for s, v in pairs if gate.limit_for(s, v) is None]:
            raise InputError(f"No limit covers {some(loose)}. Add one for each, or a max_leakage for all.")


def worst_verdict(verdicts: Collection[Verdict | None]) -> Verdict | None:
    return max(verdicts, key=_SEVERITY.index, default=None)


def assess(result: Result, today: date | None = None) -> Assessment:
    today = today or datetime.now(UTC).date()
    controls = all_controls(result)
    rulings = [_rule(unjudged, result, controls, today) for unjudged in grouped(result)]
    counted = [ruling for ruling in rulings if ruling.gated] or rulings
    # A leak that was found stands, whatever else was left undone; only a broken audit still needs mending.
    telling = [c for r in counted for c in r.blockers if r.counted != "fail" or c.status == "failed"]
    blockers = [control for control in controls if control in telling]
    verdicts = [ruling.counted for ruling in counted]
    by_proof = audit_kind(result.kind).proved(result) and not any(ruling.gated for ruling in rulings)
    if by_proof or not rulings:
        blockers = [control for control in controls if _blocks(control, result.gate.is_set)]
        verdicts = ["inconclusive" if blockers else None]
    if result.gate.is_set and by_proof and not blockers:
        verdicts = ["pass"]
    elif result.gate.is_set and not any(ruling.gated for ruling in rulings):
        verdicts.append("inconclusive")  # a limit that holds nothing has not been passed
    shown = [ruling for ruling in rulings if ruling.gated or audit_kind(result.kind).shows_ungated]
    return Assessment("fail" if result.exposures else worst_verdict(verdicts), rulings, blockers, shown)


def all_controls(result: Result) -> list[Control]:
    """The result's own, and one that was not run for each that is required and missing."""
    present = {(control.name, control.subject, control.view) for control in result.controls}
    summary = "The result lacks this control."
    remedy = "Run the audit again with this release of faceaudit."
    return result.controls + [
        Control(name=name, subject=subject, view=view, status="not-run", summary=summary, remedy=remedy)
        for name, subject, view in dict.fromkeys(audit_kind(result.kind).required(result))
        if not present & {(name, s, v) for s in (subject, None) for v in (view, None)}
    ]


def _blocks(
    control: Control, gating: bool, limit: float | None = None, baseline: float | None = None
) -> bool:
    floor = -math.inf if control.floor is None else control.floor
    ceiling = math.inf if control.ceiling is None else control.ceiling
    for_limit = limit is None or floor <= limit < ceiling
    # Two audits that both ask too little agree with each other, however much more the new model leaks.
    for_baseline = baseline is None or floor - _WIDEST_RISE <= baseline < ceiling
    vouches = control.status == "held" and for_limit and for_baseline
    return control.status == "failed" or (gating and not vouches)


def grouped(result: Result) -> list[Ruling]:
    """Each subject and view with the attacks that count there, not yet judged."""
    breadth = audit_kind(result.kind).breadth
    groups = result.by_subject_and_view()
    rulings = []
    for (subject, view), own in groups.items():
        narrower = [
            f
            for (s, v), found in groups.items()
            if s == subject and v != view and breadth(v) <= breadth(view)
            for f in found
        ]
        # Among equals the last stands first: audits list their attacks from the weakest up.
        findings = sorted([*narrower, *own], key=lambda f: f.leakage.value if f.leakage else -math.inf)
        rulings.append(Ruling(subject, view, any(finding.gated for finding in own), findings[::-1]))
    return rulings


def _rule(ruling: Ruling, result: Result, controls: list[Control], today: date) -> Ruling:
    subject, view, gate = ruling.subject, ruling.view, result.gate
    relevant = [c for c in controls if c.subject in (None, subject) and c.view in (None, view)]
    if not (ruling.gated and gate.is_set):
        if failed := tuple(control for control in relevant if control.status == "failed"):
            reason = f"a control failed: {some(control.name for control in failed)}"
            return replace(ruling, verdict="inconclusive", reason=reason, blockers=failed)
        return ruling
    limit = gate.limit_for(subject, view)
    worst = worst_case(ruling.findings)
    reference = next((old for old in gate.baseline if (old.subject, old.view) == (subject, view)), None)
    if limit is None and (usual := audit_kind(result.kind).occasional.get(view)):
        limit = gate.limit_for(subject, usual)
        if limit is None and reference is None and gate.baseline:
            return replace(ruling, gated=False, reason="the baseline has no figure for it")
    before, shared = (reference.leakage, reference.attacks) if reference else (None, [])
    # Against a baseline, the audit must have been able to see more than the baseline leaked.
    blockers = tuple(c for c in relevant if _blocks(c, True, limit, before.value if before else None))
    in_force = (waiver for waiver in gate.waivers if today <= waiver.until)
    waivers = (waiver for waiver in in_force if waiver.subject == subject and waiver.view in (None, view))
    now = worst_case([f for f in ruling.findings if f.attack.unsigned in shared]) if shared else worst
    rise = (reference and reference.rise) or (_rise(now, before) if now and before else None)
    ruling = replace(ruling, limit=limit, rise=rise, waiver=next(waivers, None), blockers=blockers)
    verdict, reason = _decide(ruling, worst)
    if void := [
        c.name for c in blockers if c.status == "failed" and c.name in audit_kind(result.kind).voiding
    ]:
        verdict, reason = "inconclusive", f"a control failed: {some(void)}"
    if verdict == "pass" and (scope := out_of_scope(result, subject)):
        reason += f"; {scope}"
    if verdict == "pass" and (cap := result.audited.protocol.get("max_queries")):
        reason += f", while each caller is held to {cap} queries"
    return replace(ruling, verdict=verdict, reason=reason)


def out_of_scope(result: Result, subject: str) -> str:
    """What the user declared the verdict not to cover, if anything."""
    figures = next((c.figures for c in result.controls if (c.name, c.subject) == ("labels", subject)), {})
    left_out = int(figures.get("out_of_scope", 0))
    classes = "one class with no label was" if left_out == 1 else f"{left_out} classes with no label were"
    return f"the {classes} declared out of scope" if left_out else ""


def _decide(ruling: Ruling, worst: Interval | None) -> tuple[Verdict, str]:
    limit, rise = ruling.limit, ruling.rise
    if worst is None:
        return "inconclusive", "leakage was not measured"

    def shown(leakage: float) -> str:
        """With enough digits to tell it from the limit."""
        return next(
            (f"{leakage:.{n}f}" for n in (2, 3, 4) if abs(leakage - (limit or 0)) > 10**-n / 2),
            f"{leakage:g}",
        )

    groups = ruling.groups or [("", worst)]
    surest_group, surest = max(groups, key=lambda group: group[1].low)
    highest_group, highest = max(groups, key=lambda group: group[1].value)
    if limit is not None and worst.low > limit:
        return "fail", f"leakage is at least {shown(worst.low)}, over the limit of {limit:g}"
    if limit is not None and surest.low > limit:
        reason = f"for `{surest_group}` leakage is at least {shown(surest.low)}, over the limit of {limit:g}"
        return "fail", reason
    if rise and rise.low > 0:
        return "fail", f"leakage rose by {rise.value:.2f} over the baseline, which is more than noise"
    if ruling.blockers:
        return "inconclusive", f"a control does not hold: {some(control.name for control in ruling.blockers)}"
    if not all(finding.leakage for finding in ruling.findings):
        return "inconclusive", "the leakage of an attack was not measured"
    if limit is not None and highest.value > limit >= worst.high:
        reason = f"for `{highest_group}` leakage is about {shown(highest.value)}, over the limit of {limit:g}"
        return "inconclusive", reason
    if limit is not None and worst.high > limit:
        reason = f"leakage lies from {shown(worst.low)} to {shown(worst.high)}, around the limit of {limit:g}"
        return "inconclusive", reason
    if limit is not None:
        return "pass", f"leakage is at most {shown(worst.high)}, within the limit of {limit:g}"
    if rise is None:
        return "inconclusive", "neither a limit nor the baseline covers it"
    if rise.high > _WIDEST_RISE:
        return "inconclusive", f"too few people to rule out a rise of {rise.high:.2f} over the baseline"
    return "pass", f"no rise over the baseline beyond noise; any rise is at most {max(rise.high, 0):.2f}"


def meets_limits(gate: Gate, rulings: list[Ruling]) -> bool:
    """By the findings alone, whatever the controls say."""
    limits = [(worst_case(one.findings), gate.limit_for(one.subject, one.view)) for one in rulings]
    return all(worst is not None and limit is not None and worst.high <= limit for worst, limit in limits)


def worst_case(findings: list[Finding]) -> Interval | None:
    """The interval of the highest leakage among several attacks, or None if none was measured."""
    measured = [finding.leakage for finding in findings if finding.leakage]
    if not measured:
        return None
    ends = {end: max(getattr(leakage, end) for leakage in measured) for end in ("value", "low", "high")}
    return Interval(**ends)


def _rise(new: Interval, old: Interval) -> Interval:
    """Newcombe's interval for a difference. The two are taken as independent, since people may have changed."""
    value = new.value - old.value
    below = math.hypot(new.value - new.low, old.high - old.value)
    above = math.hypot(new.high - new.value, old.value - old.low)
    return Interval(value=value, low=value - below, high=value + above)
