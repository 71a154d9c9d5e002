"""What a report says about a repair, beside what it says of any model audit."""

from faceaudit.audits.attributes.controls.repair_cost import repair_cost
from faceaudit.reports.document import Block, Table
from faceaudit.reports.wording import in_ten, percent, signed
from faceaudit.results.attack_id import OUTSIDE
from faceaudit.results.findings import FALSE_MATCH_RATES, RepairSummary
from faceaudit.results.verdict import Assessment, Ruling, worst_case

_UNEVEN = 0.03  # more than everyone's loss
_UNPASSED = {
    "fail": "Do not release {}: it still leaks more than the gate allows. Repair again with more strangers of the "
    "rarest value, or return less and audit that with --access.",
    "inconclusive": "Hold {} back until an audit of it passes, and keep the old templates and model meanwhile.",
    None: "{} has not been gated. Keep the old templates and model until it passes.",
}


def sentence(repair: RepairSummary, leading: Ruling) -> str:
    before = next(f for f in repair.before if f.gated and f.subject == leading.subject)
    if not repair.written:
        return " The repair did not help, and no model was written."
    leakage = f", a leakage of {signed(before.leakage.value)}" if before.leakage else ""
    return f" Before the repair, it was {in_ten(before.accuracy or 0)}{leakage}."


def summary(repair: RepairSummary) -> list[Block]:
    return [_recognition(repair)]


def _leakages(repair: RepairSummary, assessment: Assessment) -> Table:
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
            ruling.view,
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
    caption = (
        f"On {repair.recognition_after[0].photos} photos outside the fit, at those rates of false matches."
    )
    return Table("Recognition before → after", header, rows, caption)


def detail(repair: RepairSummary, assessment: Assessment) -> list[Block]:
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
    tried = [
        [
            f"{one.dimensions} (chosen)" if one.dimensions == repair.dimensions else str(one.dimensions),
            signed(one.leakage),
            percent(one.rank1),
        ]
        for one in repair.tried
    ]
    return [
        _leakages(repair, assessment),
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
        Table(
            "Settings tried",
            ["Dimensions", "Leakage", "Named first"],
            tried,
            "On photos kept apart for choosing.",
        ),
    ]


def advice(repair: RepairSummary, assessment: Assessment, embeds: bool) -> list[str]:
    """The steps that put the repair to use are given only after a pass, since some cannot be undone."""
    if not repair.written:
        return []
    losses = {
        old.group: old.rank1 - new.rank1
        for old, new in zip(repair.recognition_before, repair.recognition_after, strict=True)
    }
    steps = [
        f"The repair costs `{group}` {100 * loss:.0f} points of recognition, more than others. Add strangers like them."
        for group, loss in losses.items()
        if loss > losses["everyone"] + _UNEVEN
    ]
    if (cost := repair_cost(repair)).status != "held":
        said = any(control == cost for control in assessment.blockers)
        steps += [cost.remedy] if said else [cost.summary, cost.remedy]
    if assessment.verdict != "pass":
        return [*steps, _UNPASSED[assessment.verdict].format(repair.written)]
    thresholds = zip(
        FALSE_MATCH_RATES,
        repair.recognition_before[0].thresholds,
        repair.recognition_after[0].thresholds,
        strict=True,
    )
    moved = [
        f"from {old:.2f} to {new:.2f} for 1 in {round(1 / rate):,}"
        for rate, old, new in thresholds
        if old and new
    ]
    if embeds:
        steps.append(
            "Enrol everyone again or convert their templates, and delete the old ones, which leak as before."
        )
    if embeds and moved:
        steps.append(f"Move the match threshold: {', or '.join(moved)}.")
    return [
        *steps,
        f"Serve {repair.written}, and keep the original model private: with it and a photo, anyone learns as before.",
        "Other attributes are untouched. More strangers of the rarest value would lower the leak further.",
    ]
