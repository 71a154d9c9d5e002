"""What a report says about a membership audit."""

from faceaudit.audits.membership.detail import (
    LEADING_RATES,
    PERSON,
    PHOTO,
    Found,
    membership_of,
    strangers_needed,
)
from faceaudit.reports.document import Block, Bullets, Outline, Table, filled, scope_blocks
from faceaudit.reports.wording import in_ten, interval, percent, what_is_seen
from faceaudit.results.findings import Finding
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling

_TERMS = {
    "person": "Is this person in the model? It is asked with photos that the model has not seen.",
    "photo": "Was this very photo trained on? It is set against fresh photos of the same people.",
    "false positive": "A stranger who is taken for a member, or a fresh photo that is taken for a training photo.",
    "leakage": "Here, the share of members found less the share of false positives.",
    "AUC": "How often a member scores higher than a stranger. Guessing gives 0.5.",
}
_ATTACKS = {
    "threshold": "Takes a high score for membership.",
    "learned": "Weighs several signs, such as how unusual the score is for its class, and how steady.",
    "cluster": "Also asks how close together a person's photos lie.",
    "pooled": "Uses several photos of a person at once.",
}


def _best(findings: list[Finding], rate: float) -> Found | None:
    found = filter(None, (membership_of(finding).at(rate) for finding in findings))
    return max(found, key=lambda one: one.share.value, default=None)


def _photos(count: int) -> str:
    return "one photo" if count == 1 else f"{count} photos"


def _is_enrolled(result: Result) -> bool:
    return any(given.role == "enrolled" for given in result.audited.inputs)


def sentence(result: Result, leading: Ruling | None) -> str:
    if leading is None:
        return "Nothing was attacked."
    if any(control.name == "blind" for control in leading.blockers if control.status == "failed"):
        return "The two sets of photos can be told apart without the model, so these figures say nothing about it."
    finding = leading.worst
    who = "Someone who can query this model"
    if leading.view not in ("logits", "embedding"):
        who = f"Someone who sees only this model's {what_is_seen(leading.view)}"
    wanted, others = "photos that it was trained on", "other photos of the same people"
    if leading.subject == PERSON:
        who += f", with {_photos(membership_of(finding).photos)} of a person,"
        wanted, others = (
            "people enrolled in it" if _is_enrolled(result) else "people it was trained on",
            "strangers",
        )
    if not finding.leakage or finding.leakage.low <= 0:
        return f"{who} does not clearly tell the {wanted} from {others}."
    alike = [one for one in leading.findings if membership_of(one).photos == membership_of(finding).photos]
    found = _best(alike, LEADING_RATES[0])
    said = f"{who} tells the {wanted} from {others} in {in_ten(finding.accuracy or 0)} cases; guessing gives half."
    if found and found.share.low > found.rate:
        said += f" Mistaking only 1 in 100 {others}, they find {in_ten(found.share.value)} {wanted}."
    return said


def summary(result: Result, assessment: Assessment) -> list[Block]:
    rows, lacking = [], set()
    for ruling in assessment.gated:
        for photos in sorted({membership_of(finding).photos for finding in ruling.findings}):
            alike = [finding for finding in ruling.findings if membership_of(finding).photos == photos]
            found = {rate: _best(alike, rate) for rate in LEADING_RATES}
            lacking |= {rate for rate in found if not found[rate]}
            rows.append([ruling.subject, _photos(photos), *map(_share, found.values())])
    caption = "".join(
        f"A rate of {rate:.1%} takes {strangers_needed(rate):,} people who can be mistaken. "
        for rate in sorted(lacking, reverse=True)
    )
    header = ["Question", "From", *(f"Found at {100 * rate:g}%" for rate in LEADING_RATES)]
    table = Table("With few false positives", header, rows, f"{caption}Thresholds were set on other people.")
    return filled(table, Bullets("The most exposed group", _most_exposed(assessment)))


def _share(found: Found | None) -> str:
    if found is None:
        return "too few people"
    return f"{percent(found.share.value)} ({found.share.low:.0%} to {found.share.high:.0%})"


def _most_exposed(assessment: Assessment) -> list[str]:
    said = []
    for ruling in assessment.gated:
        groups = [group for finding in ruling.findings for group in membership_of(finding).exposed]
        if (
            group := max(groups, key=lambda one: (one.leakage.low, one.found), default=None)
        ) and group.leakage.low > 0:
            said.append(
                f"{ruling.subject}: {group.name} ({group.people} people), with {group.found:.0%} found at 1% false "
                "positives."
            )
    return said


def detail(result: Result, assessment: Assessment) -> list[Block]:
    attacks, groups = [], []
    for finding in result.findings:
        own = membership_of(finding)
        shares = [percent(found.share.value if (found := own.at(rate)) else None) for rate in LEADING_RATES]
        attacks.append(
            [
                finding.subject,
                finding.view,
                finding.attack,
                f"{own.auc:.2f}",
                f"{(finding.accuracy or 0) * 2 - 1:.2f}",
                *shares,
            ]
        )
    for ruling in assessment.gated:
        exposed = sorted(membership_of(ruling.worst).exposed, key=lambda group: -group.found)
        groups += [
            [ruling.subject, g.name, str(g.people), percent(g.found), interval(g.leakage)] for g in exposed
        ]
    caption = (
        "Found at 1% false positives. A group's leakage is that share, as if all of those fell on its like."
    )
    return filled(
        Table("Groups", ["Question", "Group", "People", "Found", "Leakage"], groups, caption),
        Table(
            "Each attack",
            ["Question", "Returned", "Attack", "AUC", "Leakage", "At 1%", "At 0.1%"],
            attacks,
            folded=True,
        ),
    )


def advice(result: Result, assessment: Assessment) -> list[str]:
    failed = {ruling.subject for ruling in assessment.gated if ruling.counted == "fail"}
    steps = []
    if PERSON in failed and result.audited.settings.get("classes"):
        steps.append(
            "A model that names its people shows who they are, and returning less only slows the attacker. Limit who "
            "can query it, or release it without its classes and audit that with --access embedding."
        )
    if PHOTO in failed or (failed and not steps):
        steps.append("Train with more people, more augmentation or differential privacy, and audit again.")
    if failed:
        steps.append(
            "To gate on getting no worse, use `faceaudit report --baseline`. To accept the risk, add a waiver."
        )
    return steps


def untested(result: Result) -> list[str]:
    protocol, roles = result.audited.protocol, {given.role for given in result.audited.inputs}
    left = {
        "several photos of a person": protocol.get("photos") == 1,
        "mirrored or cropped queries": protocol.get("queries") == 1,
        "whether a photo was trained on": "trained-on" not in roles,
        "whom the model was trained on": "enrolled" in roles,
        "an attacker who has the weights": True,
    }
    return [phrase for phrase, applies in left.items() if applies]


def notes(result: Result) -> list[str]:
    sizes = {finding.subject: membership_of(finding) for finding in reversed(result.findings)}
    said = (
        [f"{sizes[PERSON].members} members were set against {sizes[PERSON].strangers} strangers."]
        if sizes
        else []
    )
    return [*said, *([f"Input: {fed}."] if (fed := result.audited.settings.get("input")) else [])]


def background(result: Result) -> list[Block]:
    attacker = [
        "They hold photos of the person whom they ask about, and can send pictures to the model.",
        "They know some other members and some strangers, on whom they tune their attack. They train no model of "
        "their own, which could make them stronger.",
    ]
    left = [f"{phrase.capitalize()}." for phrase in (*untested(result), "people who are not among --members")]
    law = [
        "EDPB Opinion 28/2024 lists membership inference among the attacks to test before a model is called "
        "anonymous (paragraph 55). That someone is in a model can itself be sensitive, as for a watchlist."
    ]
    return scope_blocks(attacker, left, law)


OUTLINE = Outline(
    sentence, summary, detail, advice, notes, background, "faceaudit.audits.membership.charts:draw", _TERMS,
    attacks=_ATTACKS, untested=untested,
)  # fmt: skip
