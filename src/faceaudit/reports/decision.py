"""Why a result has its verdict, and what to do next. Both start with what decided it."""

import math
from collections.abc import Iterable

from faceaudit.errors import some
from faceaudit.reports.glossary import CLAIMS
from faceaudit.reports.wording import at_least, signed, subject_name, view_name, with_view
from faceaudit.results.findings import Control
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling, worst_case

_BASELINE = "compare with the last release: `faceaudit report --baseline`"


def leakage_of(ruling: Ruling) -> float:
    return ruling.worst.leakage.value if ruling.worst.leakage else -math.inf


def leaks_too_much(ruling: Ruling) -> bool:
    """It fails, or would probably fail a better audit. Only a smaller leak then brings a pass nearer."""
    if ruling.counted != "inconclusive" or ruling.waiver:
        return ruling.counted == "fail"
    worst, broken = worst_case(ruling.findings), any(c.status == "failed" for c in ruling.blockers)
    return bool(
        worst and ruling.limit is not None and worst.low > 0 and worst.value > ruling.limit and not broken
    )


def caveat(result: Result, assessment: Assessment) -> str:
    """What the opening sentence must add about the verdict."""
    if assessment.verdict is None:
        return "No limit was set, so this is a measurement and not a pass."
    conditions = audit_kind(result.kind).outline.conditions(result)
    doubts = {c.status for c in _blockers(result, assessment) if c not in conditions}
    if "failed" in doubts:
        return "A check on the audit itself failed, so its figures may be far off."
    return "The audit could have missed a larger leak." if doubts else ""


def _blockers(result: Result, assessment: Assessment) -> list[Control]:
    """Those that failed come first. A fail stands whatever was left undone."""
    restated = {c.name: c for c in audit_kind(result.kind).outline.conditions(result)}
    blockers = [restated.get(control.name, control) for control in assessment.blockers]
    blockers.sort(key=lambda control: control.subject is not None)  # a fault in the whole causes others
    failed = [control for control in blockers if control.status == "failed"]
    return failed if assessment.verdict == "fail" else [*failed, *(c for c in blockers if c not in failed)]


def by_text(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """What is said alike of several subjects is said once."""
    subjects: dict[str, list[str]] = {}
    for text, subject in dict.fromkeys(pairs):
        subjects.setdefault(text, []).append(subject)
    return subjects


def reasons(result: Result, assessment: Assessment) -> list[str]:
    def about(ruling: Ruling) -> str:
        several = len({one.view for one in assessment.gated}) > 1
        name = subject_name(result, ruling.subject)
        return with_view(name, view_name(result, ruling.view)) if several else name

    def said(rulings: Iterable[Ruling]) -> list[str]:
        found = by_text((_reason(ruling), about(ruling)) for ruling in rulings)
        return [f"{some(subjects)}: {reason}." for reason, subjects in found.items()]

    leaking = list(filter(leaks_too_much, assessment.gated))
    leaking.sort(key=lambda ruling: (ruling.counted != "fail", -leakage_of(ruling)))
    others = [r for r in assessment.gated if r.counted == assessment.verdict and not r.blockers]
    items = [exposure.summary for exposure in result.exposures]
    items += said(leaking) + _obstacles(result, _blockers(result, assessment))
    items += said(r for r in (*others, *_unsettled(result, assessment)) if r.verdict and r not in leaking)
    if assessment.verdict == "inconclusive" and not (assessment.gated or assessment.blockers):
        compared = "The methods were compared, but the limit holds only one that is named with --method."
        items.append(
            compared if assessment.shown else "Nobody was attacked, so nothing was held to the limit."
        )
    return items


def _reason(ruling: Ruling) -> str:
    worst = worst_case(ruling.findings)
    if worst and ruling.verdict == "inconclusive" and leaks_too_much(ruling):
        return f"leakage is probably over the limit of {ruling.limit:g}, but could be as low as {signed(worst.low)}"
    if worst and ruling.verdict == "inconclusive" and ruling.blockers:
        return f"leakage could also be as high as {signed(worst.high)}, over the limit of {ruling.limit:g}"
    return ruling.reason + (", but that is waived" if ruling.waiver and ruling.verdict != "pass" else "")


def _unsettled(result: Result, assessment: Assessment) -> list[Ruling]:
    """Those that would stay inconclusive if every control held."""

    def is_wide(ruling: Ruling) -> bool:
        worst, limit = worst_case(ruling.findings), ruling.limit
        sound = all(control.status != "failed" for control in ruling.blockers)
        return not ruling.blockers or bool(sound and worst and limit is not None and worst.high > limit)

    undecided = [r for r in assessment.gated if r.counted == "inconclusive" and not r.waiver]
    return [] if assessment.verdict == "fail" else list(filter(is_wide, undecided))


def _obstacles(result: Result, blockers: list[Control]) -> list[str]:
    def told(control: Control) -> str:
        claim = f" has not shown that {CLAIMS[control.name]}." if control.name in CLAIMS else ":"
        said = f"Control `{control.name}`{claim} {control.summary}"
        if control.status != "held":
            return said
        if (control.floor or 0) > 0.99 or (control.floor is None and (control.ceiling or 0) < 0.01):
            return f"{said} That supports no useful limit."
        if control.floor is None:
            return f"{said} That supports only limits under {signed(control.ceiling or 0)}."
        return f"{said} That supports only limits of {at_least(control.floor)} or more."

    found = by_text((told(control), subject_name(result, control.subject or "")) for control in blockers)
    return [f"{some(subjects)}: {text}" if all(subjects) else text for text, subjects in found.items()]


def next_steps(result: Result, assessment: Assessment) -> list[str]:
    advice = audit_kind(result.kind).outline.advice(result, assessment)
    remedies = [control.remedy for control in _blockers(result, assessment)]
    # A repair that wrote nothing has its own forecast of what would pass.
    unwritten = result.repair and not result.repair.written and result.gate.is_set
    remedies += [] if unwritten else _narrowing(_unsettled(result, assessment))
    if result.exposures or unwritten or any(map(leaks_too_much, assessment.gated)):
        steps = [exposure.remedy for exposure in result.exposures]
        steps += [*advice, *remedies, *_accepting(result, assessment)]
    elif assessment.verdict == "pass":
        steps = [*_after_a_pass(result, assessment, bool(advice)), *advice]
    elif not result.gate.is_set and any(finding.leakage for finding in result.findings):
        one = "" if assessment.gated or result.release else " and one --method"
        steps = [*remedies, f"For a verdict, set --max-leakage{one}, or {_BASELINE}.", *advice]
    else:
        steps = [*remedies, *advice]
    return list(dict.fromkeys(filter(None, steps)))


def _narrowing(unsettled: list[Ruling]) -> list[str]:
    unsettled = [ruling for ruling in unsettled if not leaks_too_much(ruling)]
    limited = [ruling for ruling in unsettled if ruling.limit is not None]
    highs = [worst.high for ruling in limited if (worst := worst_case(ruling.findings))]
    if not highs:
        return ["Audit more people, in both releases, or set --max-leakage."] if unsettled else []
    highest = max([*highs, *(leakage.value for ruling in limited for _, leakage in ruling.groups)])
    reach = "useful limit" if highest > 0.99 else f"limit under {at_least(highest)}"
    return [f"Audit more people to narrow the interval. As it is, no {reach} can pass."]


def _accepting(result: Result, assessment: Assessment) -> list[str]:
    """A baseline applies beside a limit, so it helps only in its place."""
    failing = [ruling for ruling in assessment.gated if ruling.counted == "fail"]
    if not (failing and audit_kind(result.kind).asks):
        return []
    subjects = some((f"`{ruling.subject}`" for ruling in failing), 3)
    risen = any(ruling.rise and ruling.rise.low > 0 for ruling in failing)
    other = "make this result the baseline" if risen else f"drop the limit and {_BASELINE}"
    return [f"To accept the risk, add a waiver for {subjects} to faceaudit.toml. Or {other}."]


def _after_a_pass(result: Result, assessment: Assessment, advised: bool) -> list[str]:
    if waived := [r.waiver for r in assessment.gated if r.waiver and r.verdict != "pass"]:
        first = min(waived, key=lambda waiver: waiver.until)
        return [f"Mend the leak by {first.until}, when the waiver for `{first.subject}` ends."]
    if any(ruling.rise and ruling.rise.value > 0 for ruling in assessment.gated):
        return [
            "Keep the present baseline, which leaked less. Rises too small to prove add up if it moves each time."
        ]
    if advised and not result.gate.baseline:
        return []
    return ["Keep this result, as the baseline for later releases, until one leaks less."]
