"""What a report says about a model audit."""

from collections import defaultdict

from faceaudit.audits.attributes.report import repair, scope
from faceaudit.audits.attributes.report.advice import advice
from faceaudit.reports.document import Block, Bullets, Outline, Status, Table, filled
from faceaudit.reports.wording import (
    attacker,
    counted,
    in_ten,
    is_enrolled,
    one_in,
    percent,
    signed,
    view_name,
)
from faceaudit.results.access import read_access
from faceaudit.results.findings import Finding
from faceaudit.results.inference import inference_of
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling

_PHRASES = {
    "hair_color": "the hair colour of {}",
    "racial_appearance": "the racial appearance of {}",
    "eyeglasses": "whether a person wears eyeglasses, for {}",
}


def _attribute_of(attribute: str, people: str) -> str:
    return _PHRASES[attribute].format(people) if attribute in _PHRASES else f"the {attribute} of {people}"


def sentence(result: Result, leading: Ruling | None) -> str:
    if leading is None:
        return "Nothing was attacked."
    if result.audited.protocol.get("own_photos"):
        return f"{_learnt(result, leading)} That is a lower bound, from the people's own photos alone."
    return _learnt(result, leading) + (repair.sentence(result.repair, leading) if result.repair else "")


def _learnt(result: Result, leading: Ruling) -> str:
    finding = leading.worst
    if finding.accuracy is None:
        stability = inference_of(finding).stability
        steady = (
            "" if stability is None else f"; two halves of the attack set agree on {stability:.0%} of them"
        )
        inferred = _attribute_of(finding.subject, f"the {_people(result)}")
        return f"The attack infers {inferred}{steady}. Only labels of two values or more can show whether it is right."
    unclear = finding.leakage and finding.leakage.low <= 0
    view = leading.view if unclear else finding.view  # among guesses, the best is only the luckiest
    who = f"Someone who {attacker(result, view)}"
    if cap := result.audited.protocol.get("max_queries"):
        who += f", with at most {cap:,} queries,"
    what = _attribute_of(finding.subject, in_ten(finding.accuracy, _people(result)))
    chance = one_in(finding.chance)
    value, exposed = max(leading.groups, key=lambda group: group[1].low, default=("", None))
    if (
        exposed
        and finding.leakage
        and leading.limit is not None
        and exposed.low > leading.limit >= finding.leakage.low
    ):
        return f"{who} can single out the people whose {finding.subject} is {value}."
    if unclear:
        return f"{who} guesses {what}, which is not clearly more than the {chance} of blind guessing."
    return f"{who} learns {what}; guessing gives {chance}."


def _people(result: Result) -> str:
    return "people enrolled in it" if is_enrolled(result) else "people it was trained on"


def summary(result: Result, assessment: Assessment) -> list[Block]:
    """How the model was fed and how well it works. Without labels there is no leakage, so what is inferred."""
    fed = [f"Input: {result.audited.settings['input']}."] if result.audited.settings.get("input") else []
    named = [
        control.summary
        for control in result.controls
        if control.name == "recognition" and control.status == "held"
    ]
    if result.repair:
        return repair.summary(result.repair)
    rows: list[list[str | Status]] = []
    for finding in (ruling.worst for ruling in assessment.gated):
        if finding.accuracy is None:
            counts = ", ".join(f"{count} {value}" for value, count in inference_of(finding).inferred.items())
            rows.append([finding.subject, counts, percent(inference_of(finding).stability)])
    caption = (
        "Stable: two halves of the attack set agree. A random model is stable too, so this is not leakage."
    )
    return filled(
        Table("What is inferred", ["Attribute", "Classes per value", "Stable"], rows, caption),
        *([_access(result, _measured(assessment))] if _is_restricted(result) else []),
        Bullets("The model", [*named, *fed]),
    )


def detail(result: Result, assessment: Assessment) -> list[Block]:
    measured = _measured(assessment)
    gated = [ruling for ruling in measured if ruling.gated]
    if result.repair:
        return repair.detail(result, result.repair, assessment)
    return filled(
        _attacks(result, gated),
        *([] if _is_restricted(result) else [_access(result, measured)]),
        *(_values(ruling) for ruling in gated),
    )


def _measured(assessment: Assessment) -> list[Ruling]:
    return [ruling for ruling in assessment.rulings if ruling.worst.accuracy is not None]


def _is_restricted(result: Result) -> bool:
    """What the restriction buys and costs is then the main thing to know."""
    return any(finding.gated and read_access(finding.view).classes for finding in result.findings)


def _attacks(result: Result, gated: list[Ruling]) -> Table:
    # An attack with less access is listed where it is the strongest.
    listed = [f for f in result.findings if f.gated] + [ruling.worst for ruling in gated]
    accuracy = {
        (f.attack if f.gated else f"{f.attack} ({view_name(result, f.view)})", f.subject): f.accuracy
        for f in listed
        if f.accuracy is not None
    }
    subjects = [ruling.subject for ruling in gated]
    rows = [
        [attack, *(percent(accuracy.get((attack, subject))) for subject in subjects)]
        for attack in dict.fromkeys(attack for attack, _ in accuracy)
    ]
    return Table(
        "Balanced accuracy of each attack",
        ["Attack", *subjects],
        rows,
        "The strongest attack decides.",
        folded=True,
    )


def _access(result: Result, measured: list[Ruling]) -> Table:
    worst = {(ruling.subject, ruling.view): ruling.worst for ruling in measured}
    subjects, views = (list(dict.fromkeys(key[part] for key in worst)) for part in (0, 1))
    rows = [
        [view_name(result, view), *(_growth(worst.get((subject, view))) for subject in subjects)]
        for view in views
    ]
    budget = max((inference_of(finding).queries for finding in worst.values()), default=0)
    caption = (
        f"With about a tenth of the queries → with all of them (up to {budget}). What a restriction buys shrinks "
        "as the attacker asks more."
    )
    header = ["Returned", *subjects]
    costs = {cost.view: cost for cost in result.restrictions}
    if costs.keys() >= set(views):
        header += ["Own people named", "Strangers named"]
        for view, row in zip(views, rows, strict=True):
            row += [percent(costs[view].recognised), percent(costs[view].strangers_named)]
    return Table("Leakage by what the model returns", header, rows, caption)


def _growth(finding: Finding | None) -> str:
    if finding is None or finding.leakage is None:
        return "–"
    curve = inference_of(finding).by_tuples
    early = [point for point in curve if 6 * point.x <= curve[-1].x]
    before = f"{signed((early[-1].accuracy - finding.chance) / (1 - finding.chance))} → " if early else ""
    return before + signed(finding.leakage.value)


def _values(ruling: Ruling) -> Table:
    finding, worst = ruling.worst, defaultdict[str, float](float)
    for value, leakage in ruling.groups:
        worst[value] = max(worst[value], leakage.value)
    inference = inference_of(finding)
    rows = [
        [
            score.value,
            *map(str, counts),
            percent(score.precision),
            percent(score.recall),
            signed(worst[score.value]),
        ]
        for score, counts in zip(inference.scores, inference.confusion, strict=False)
    ]
    header = ["True value", *inference.inferred, "Precision", "Recall", "Leakage"]
    caption = "A value's leakage is recall less false positives, under the attack that sets it apart best."
    return Table(
        f"{finding.subject}: people by true and inferred value ({finding.attack})", header, rows, caption
    )


def notes(result: Result) -> list[str]:
    said = []
    for found in result.attack_sets:
        if not found.paired and not result.repair:
            spare = (
                f", leaving out {counted(found.left_out, 'picture')} beyond the smallest pool"
                if found.left_out
                else ""
            )
            said.append(
                f"{found.subject}: unrelated photos were paired by seed into {counted(found.tuples, 'tuple')}{spare}."
            )
        elif found.left_out:
            said.append(
                f"{found.subject}: {counted(found.left_out, 'incomplete tuple')} left out, and {found.tuples} used."
            )
    settings = result.audited.settings
    if settings.get("input"):
        parts = (
            settings.get("architecture") or settings.get("format"),
            settings.get("precision"),
        )
        said.append(f"Model: {'; '.join(map(str, filter(None, parts)))} on {settings.get('device')}.")
    return said


def _telling_tuples(result: Result) -> Table:
    extremes = [
        [
            found.subject,
            *(
                ", ".join(f"{p.x} ({p.accuracy:.0%})" for p in points)
                for points in (found.best_tuples, found.worst_tuples)
            ),
        ]
        for found in result.attack_sets
        if found.best_tuples
    ]
    caption = "Each tuple's position in the attack set, and the accuracy that it reaches alone."
    return Table("The most and least telling tuples", ["Attribute", "Most", "Least"], extremes, caption)


def background(result: Result) -> list[Block]:
    return [*scope.scope(result), *filled(_telling_tuples(result))]


OUTLINE = Outline(
    sentence, summary, detail, advice, notes, background, "faceaudit.audits.attributes.report.charts:draw",
    conditions=repair.conditions, terms=scope.TERMS, views=scope.VIEWS, attacks=scope.ATTACKS, untested=scope.untested,
)  # fmt: skip
