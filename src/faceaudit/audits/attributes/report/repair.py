"""What a report says about a repair, beside what it says of any model audit."""

from faceaudit.audits.attributes.controls.repair_cost import repair_cost
from faceaudit.reports.decision import leaks_too_much
from faceaudit.reports.document import Block, Bullets, Table, filled
from faceaudit.reports.wording import at_least, counted, in_ten, interval, percent, signed, view_name
from faceaudit.results.attack_id import OUTSIDE
from faceaudit.results.findings import FALSE_MATCH_RATES, Control, RepairSummary
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling, worst_case

_UNEVEN = 0.03  # more than everyone's loss
_UNPASSED = {
    "fail": "Do not release {}: it still leaks too much. Repair again with --max-leakage, "
    "so that a setting is chosen for that limit, and a new --out.",
    "inconclusive": "Hold {} back until an audit of it passes, and keep the old templates and model meanwhile.",
    None: "{} has not been gated. Keep the old templates and model until it passes.",
}


def conditions(result: Result) -> list[Control]:
    """Results of 0.2.0 lack the control on the cost, but hold its figures."""
    useless = [control for control in result.controls if control.name == "repair"]
    return [repair_cost(result.repair), *useless] if result.repair else []


def sentence(repair: RepairSummary, leading: Ruling) -> str:
    before = next(f for f in repair.before if f.gated and f.subject == leading.subject)
    if _is_useless(leading):
        return " The repair did not help, and no model was written."
    said = f" Before the repair, the attack was right for {in_ten(before.accuracy or 0, 'people')}."
    if repair.written:
        return said + " The repair costs too much recognition." * (repair_cost(repair).status != "held")
    if (
        any(one.affordable and one.passes(leading.limit or 0) for one in repair.tried)
        or leading.limit is None
    ):
        return f"{said} Setting {repair.setting} missed a limit, so nothing was written."
    return f"{said} No setting meets the limits on both leakage and recognition, so nothing was written."


def _is_useless(ruling: Ruling) -> bool:
    return any(control.name == "repair" for control in ruling.blockers)


def summary(repair: RepairSummary) -> list[Block]:
    return [_recognition(repair), *filled(*_what_remains(repair))] if repair.written else [_settings(repair)]


def _what_remains(repair: RepairSummary) -> list[Block]:
    linking = [
        f"It does not unlink templates: someone who can query both models matched {repair.linked:.0%} of people's "
        "repaired templates to their old ones."
    ] if repair.linked is not None else []  # fmt: skip
    failed = sorted({name for leak in repair.other_leaks for name in leak.failed})
    void = f" Figures with * are unreliable, as a control failed: {', '.join(failed)}." if failed else ""
    rows = [
        [
            audit_kind(leak.kind).outline.subjects[leak.subject] + "*" * bool(leak.failed),
            *map(interval, (leak.before, leak.after)),
        ]
        for leak in repair.other_leaks
    ]
    caption = (
        f"By `membership` and `reconstruct`. The repair does not aim at these, and they are not gated.{void}"
    )
    return [
        Bullets("What the repair does not do", linking),
        Table("Other leaks", ["Leakage of", "Before", "After"], rows, caption),
    ]


def _settings(repair: RepairSummary) -> Table:
    tried, chosen = repair.tried, repair.setting
    columns = {
        "Setting": [f"{n} (chosen)" if n == chosen else str(n) for n in range(1, len(tried) + 1)]
        if chosen
        else [],
        "Dimensions": [str(one.dimensions) for one in tried],
        "Contrast": [f"{one.contrast:g}" for one in tried] if any(one.contrast for one in tried) else [],
        "Leakage": [signed(one.leakage) for one in tried],
        "Lowest limit": [signed(one.lowest_limit) for one in tried if one.lowest_limit is not None],
        "Named first": [percent(one.rank1) for one in tried],
        "Cost": ["allowed" if one.affordable else "too high" for one in tried] if chosen else [],
    }
    columns = {title: cells for title, cells in columns.items() if cells}
    caption = (
        "Forecast from photos outside the fit. Lowest limit: the least --max-leakage that an audit should pass. "
        f"Unrepaired, {percent(repair.recognition_before[0].rank1)} are named first."
        if chosen
        else "Estimated in part on the photos that were fitted, so new photos may do far worse."
    )
    return Table("Settings tried", list(columns), list(zip(*columns.values(), strict=True)), caption)


def _leakages(result: Result, repair: RepairSummary, assessment: Assessment) -> Table:
    before = {(finding.subject, finding.view): finding.leakage for finding in repair.before}
    rulings = [ruling for ruling in assessment.rulings if ruling.view != "probabilities" or ruling.gated]
    columns = {"Before": [before.get((ruling.subject, ruling.view)) for ruling in rulings]}
    for title, outside in (("People in the fit", False), ("People outside it", True)):
        columns[title] = [
            worst_case([f for f in r.findings if (OUTSIDE in f.attack.variants) == outside]) for r in rulings
        ]
    columns = {title: cells for title, cells in columns.items() if any(cells)}
    if "People outside it" not in columns:
        columns["After"] = columns.pop("People in the fit")
    rows = [
        [
            ruling.subject,
            view_name(result, ruling.view),
            *(signed(cell.value) if cell else "–" for cell in cells),
        ]
        for ruling, cells in zip(rulings, zip(*columns.values(), strict=True), strict=True)
    ]
    caption = "The worst attack, of either sign."
    if "People outside it" in columns:
        caption += " Those outside the fit stand for whoever enrols later."
    return Table("Leakage before and after", ["Attribute", "Returned", *columns], rows, caption)


def _recognition(repair: RepairSummary) -> Table:
    def change(old: float | None, new: float | None) -> str:
        return "–" if old is None else f"{percent(old)} → {percent(new)}"

    rows = [
        [old.group, change(old.rank1, new.rank1), *map(change, old.accepts, new.accepts, strict=False)]
        for old, new in zip(repair.recognition_before, repair.recognition_after, strict=True)
    ]
    header = ["People", "Named first", *(f"Accepted, 1 in {round(1 / rate):,}" for rate in FALSE_MATCH_RATES)]
    photos = counted(repair.recognition_after[0].photos, "photo")
    caption = f"On {photos} outside the fit, at those rates of false matches."
    return Table("Recognition before → after", header, rows, caption)


def detail(result: Result, repair: RepairSummary, assessment: Assessment) -> list[Block]:
    false_matches = [
        [
            old.group,
            *(
                "–" if a is None else f"{a:.2%} → {b:.2%}"
                for a, b in zip(old.false_matches, new.false_matches, strict=True)
            ),
        ]
        for old, new in zip(repair.recognition_before, repair.recognition_after, strict=True)
    ]
    growing = [
        [name, ", ".join(f"{point.accuracy:.0%} with {point.x}" for point in points)]
        for name, points in repair.growth.items()
    ]
    caption = (
        "A repair fitted to half of the strangers, attacked with up to so many photos of each value from the other "
        "half. An attacker with more photos than the repair had learns more still."
    )
    return filled(
        _settings(repair) if repair.written else _recognition(repair),
        _leakages(result, repair, assessment),
        Table(
            "False matches before → after",
            ["People", *(f"At 1 in {round(1 / rate):,}" for rate in FALSE_MATCH_RATES)],
            false_matches,
        ),
        Table(
            "How the leak grows with the attacker's photos",
            ["Attribute", "Balanced accuracy"],
            growing,
            caption,
        ),
    )


def advice(result: Result, repair: RepairSummary, assessment: Assessment) -> list[str]:
    """The steps that put the repair to use are given only after a pass, since some cannot be undone."""
    if not repair.written:
        broken = any(control.status == "failed" for control in assessment.blockers)
        return [] if broken else _what_would_help(repair, assessment.gated[0].limit)
    losses = {
        old.group: old.rank1 - new.rank1
        for old, new in zip(repair.recognition_before, repair.recognition_after, strict=True)
    }
    steps = [
        f"The repair costs `{group}` {100 * loss:.0f} points of recognition, more than others. Add strangers like them."
        for group, loss in losses.items()
        if loss > losses["everyone"] + _UNEVEN
    ]
    if assessment.verdict != "pass":
        verdict = "fail" if any(map(leaks_too_much, assessment.gated)) else assessment.verdict
        return [_UNPASSED[verdict].format(repair.written), *steps]
    embeds = any(finding.view == "embedding" for finding in result.findings)
    thresholds = zip(
        FALSE_MATCH_RATES,
        repair.recognition_before[0].thresholds,
        repair.recognition_after[0].thresholds,
        strict=True,
    )
    moved = [
        f"from {old:.2f} to {new:.2f} for 1 in {round(1 / rate):,}"
        for rate, old, new in thresholds
        if old and new and signed(old) != signed(new)
    ]
    if embeds:
        steps.append(
            "Enrol everyone again or convert their templates, and delete the old ones, which leak as before."
        )
    if embeds and moved:
        steps.append(f"Move the match threshold: {', or '.join(moved)}.")
    how = " after the model, returning nothing else" if repair.map_only else ""
    return [
        f"Serve {repair.written}{how}, and keep the original model private: with it, anyone learns as before.",
        *steps,
    ]


def _what_would_help(repair: RepairSummary, limit: float | None) -> list[str]:
    if limit is None:
        return []
    steps, numbered = [], list(enumerate(repair.tried, 1))
    stronger = [(n, one) for n, one in numbered if one.passes(limit) and n > (repair.setting or 0)]
    for number, one in stronger[:1]:
        loss = "" if one.affordable else " and a higher --max-recognition-loss"
        steps.append(f"Try --setting {number}{loss}. It should pass, and names {percent(one.rank1)} first.")
    if repair.strangers_needed:
        steps.append(
            f"Give more strangers: roughly {repair.strangers_needed:,} of each value, for setting {repair.setting}."
        )
    lowest = min((one.lowest_limit or 1 for one in repair.tried if one.affordable), default=1)
    if limit < lowest < 0.99:
        steps.append(
            f"Within the recognition allowed, expect to pass --max-leakage {at_least(lowest)} at best."
        )
    return steps or [
        "Return less and cap each caller's queries, and state that with --access and --max-queries."
    ]
