"""What a report says about a membership audit."""

from faceaudit.audits.membership.detail import (
    LEADING_RATES,
    PERSON,
    PHOTO,
    Found,
    Group,
    Membership,
    membership_of,
    strangers_needed,
)
from faceaudit.reports.decision import leaks_too_much
from faceaudit.reports.document import Block, Bullets, Outline, Table, filled, scope_blocks
from faceaudit.reports.wording import counted, in_ten, interval, is_enrolled, percent, view_name, what_is_seen
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling

_SUBJECTS = {PERSON: "who is in the model", PHOTO: "which photos trained it"}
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


def _best(details: list[Membership], rate: float) -> Found | None:
    return max(
        filter(None, (one.at(rate) for one in details)), key=lambda found: found.share.value, default=None
    )


def sentence(result: Result, leading: Ruling | None) -> str:
    if leading is None:
        return "Nothing was attacked."
    if any((control.name, control.status) == ("blind", "failed") for control in leading.blockers):
        return "The two sets of photos can be told apart without the model."
    finding, photos = leading.worst, membership_of(leading.worst).photos
    who = "someone who can query this model"
    if leading.view not in ("logits", "embedding"):
        who = f"someone who sees only this model's {what_is_seen(result, leading.view)}"
    who = f"With {counted(photos, 'photo')} of a person, {who}"
    fact = "that person is enrolled in it" if is_enrolled(result) else "it was trained on that person"
    fact = fact if leading.subject == PERSON else "it was trained on that very photo"
    if not finding.leakage or finding.leakage.low <= 0:
        return f"{who} cannot clearly tell whether {fact}."
    return (
        f"{who} can tell whether {fact}, in {in_ten(finding.accuracy or 0, 'cases')}; guessing gives 1 in 2."
    )


def summary(result: Result, assessment: Assessment) -> list[Block]:
    rows, exposed, lacking = [], [], set()
    for ruling in assessment.gated:
        details = list(map(membership_of, ruling.findings))
        for photos in sorted({one.photos for one in details}):
            best = {
                rate: _best([one for one in details if one.photos == photos], rate) for rate in LEADING_RATES
            }
            lacking |= {rate for rate in best if not best[rate]}
            rows.append([_SUBJECTS[ruling.subject], counted(photos, "photo"), *map(_share, best.values())])
        exposed += [
            f"{_SUBJECTS[ruling.subject]}: at 1% false positives, {group.found:.0%} are found among {group.name}."
            for group in _groups(ruling)[:1]
            if group.leakage.low > 0
        ]
    needs = "".join(
        f" {100 * rate:g}% takes {strangers_needed(rate):,} non-members."
        for rate in sorted(lacking, reverse=True)
    )
    header = ["Question", "From", *(f"At {100 * rate:g}%" for rate in LEADING_RATES)]
    table = Table(
        "Share found, by the rate of false positives",
        header,
        rows,
        f"A false positive is a non-member who is taken for a member.{needs}",
    )
    return filled(table, Bullets("The most exposed group", exposed))


def _share(found: Found | None) -> str:
    if found is None:
        return "too few people"
    low, high = f"{found.share.low:.0%}", f"{found.share.high:.0%}"
    return percent(found.share.value) + f" ({low} to {high})" * (low != high)


def _groups(ruling: Ruling) -> list[Group]:
    """Each under the attack that exposes it most, the most exposed first."""
    groups = [group for finding in ruling.findings for group in membership_of(finding).exposed]
    worst = {group.name: group for group in sorted(groups, key=lambda group: group.leakage.value)}
    return sorted(worst.values(), key=lambda group: (group.leakage.low <= 0, -group.leakage.value))


def detail(result: Result, assessment: Assessment) -> list[Block]:
    attacks = []
    for finding in sorted(result.findings, key=lambda finding: finding.subject):
        own = membership_of(finding)
        shares = [percent(found.share.value if (found := own.at(rate)) else None) for rate in LEADING_RATES]
        attacks.append(
            [finding.subject, view_name(result, finding.view), finding.attack, f"{own.auc:.2f}", *shares]
        )
    groups = [
        [ruling.subject, group.name, str(group.people), percent(group.found), interval(group.leakage)]
        for ruling in assessment.gated
        for group in _groups(ruling)
    ]
    caption = (
        "Found at 1% false positives. The leakage allows for all of those being people like the group's."
    )
    header = ["Question", "Returned", "Attack", "AUC", "At 1%", "At 0.1%"]
    return filled(
        Table("Groups", ["Question", "Group", "People", "Found", "Leakage"], groups, caption, folded=True),
        Table("Each attack", header, attacks, folded=True),
    )


def advice(result: Result, assessment: Assessment) -> list[str]:
    failed = {ruling.subject for ruling in assessment.gated if leaks_too_much(ruling)}
    steps = []
    if PERSON in failed and any(finding.view != "embedding" for finding in result.findings):
        without = "with no --enrolled" if is_enrolled(result) else "cut off before its last layer"
        steps.append(
            "A model that names its people shows who they are, and returning less only slows the attacker. Release "
            f"only the model that gives embeddings, and audit it {without}."
        )
    if PHOTO in failed or (failed and not steps):
        steps.append("Train with more people, more augmentation or differential privacy, and audit again.")
    return steps


def untested(result: Result) -> list[str]:
    protocol, roles = result.audited.protocol, {given.role for given in result.audited.inputs}
    left = {
        "several photos of a person": protocol.get("photos") == 1,
        "mirrored or cropped queries": protocol.get("queries") == 1,
        "whether a photo was trained on": "trained-on" not in roles,
        "whom the model was trained on": is_enrolled(result),
        "any class head that it was trained with": not result.audited.settings.get("classes"),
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
    sentence, summary, detail, advice, notes, background, "faceaudit.audits.membership.charts:draw", terms=_TERMS,
    attacks=_ATTACKS, untested=untested, subjects=_SUBJECTS,
)  # fmt: skip
