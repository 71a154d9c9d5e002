"""What a report says about a reconstruction audit."""

from faceaudit.audits.reconstruction.detail import ACCEPTED, NAMED, Reconstruction
from faceaudit.reports.decision import leaks_too_much
from faceaudit.reports.document import Block, Bullets, Outline, Table, filled, scope_blocks
from faceaudit.reports.wording import attacker, in_ten, is_enrolled, one_in, percent, view_name, what_is_seen
from faceaudit.results.access import read_access
from faceaudit.results.findings import Finding
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling, grouped, worst_case

_TERMS = {
    "named": "The judge, another face recogniser, picks the right person first from the rebuilt face.",
    "accepted": "The audited system takes the rebuilt face for the person.",
    "prior": "What the attacker knows of faces in general, learnt from photos of strangers.",
}
_VIEWS = {
    "weights": "The model's file itself, with any templates.",
    "embedding": "The stored templates, and the numbers that the model gives for any picture.",
    "logits": "The model's score for every person.",
}
_ATTACKS = {
    "blend": "Averages the strangers whom the model finds most like the person.",
    "regression": "Learns from the strangers to turn the model's numbers back into pixels.",
    "gradient": "Changes a face step by step until the model is sure that it is the person.",
    "fusion": "Shows the judge every attack's picture of a person together.",
    "diffusion": "Has a diffusion model redraw the face.",
}


def _worst(result: Result, subject: str) -> Finding | None:
    return next((r.worst for r in grouped(result) if r.gated and r.subject == subject), None)


def _detail(finding: Finding) -> Reconstruction:
    return Reconstruction.of(finding) or Reconstruction()


def _judges_itself(result: Result) -> bool:
    return bool(result.audited.settings.get("judge_is_the_model"))


def sentence(result: Result, leading: Ruling | None) -> str:
    if not (named := _worst(result, NAMED)):
        return "Nothing was attacked."
    access = str(result.audited.protocol.get("access", named.view))
    who = f"Someone who {attacker(result, access)}"
    judge = "the model itself" if _judges_itself(result) else "another recogniser"
    said = f"{who} can rebuild faces from which {judge} names {in_ten(named.accuracy or 0, 'people')}"
    clear = named.leakage and named.leakage.low > 0
    guess = "; guessing gives {}." if clear else ", which is not clearly more than the {} of blind guessing."
    said += guess.format(one_in(named.chance))
    if accepted := _worst(result, ACCEPTED):
        said += f" The system accepts {in_ten(accepted.accuracy or 0, 'faces')} as their person."
    return f"{said} A stronger attacker may recover more."


def summary(result: Result, assessment: Assessment) -> list[Block]:
    said = []
    if (accepted := _worst(result, ACCEPTED)) and (found := _detail(accepted)).false_match_rate is not None:
        said.append(
            f"Accepted at a threshold that {percent(found.false_match_rate)} of strangers pass. If people enrol "
            f"again with their --verify photos, {percent(found.renewed)} are still accepted."
        )
    if _judges_itself(result):
        said.append(
            "The judge is the audited model, which overstates likeness. Give another with --recognizer."
        )
    said.append("To see the faces, add --pictures DIR. They are personal data.")
    named = [one for one in result.findings if one.subject == NAMED]
    accepts = {(one.attack, one.view): one.accuracy for one in result.findings if one.subject == ACCEPTED}
    rows = [
        [
            view_name(result, one.view),
            one.attack,
            percent(one.accuracy),
            percent(next((point.accuracy for point in _detail(one).by_rank if point.x == 5), None)),
            *([percent(accepts.get((one.attack, one.view)))] if accepts else []),
        ]
        for one in named
    ]
    header = ["Access", "Attack", "Named first", "In the first 5", *(["Accepted"] if accepts else [])]
    return filled(
        Table("Each attack", header, rows, "The strongest decides."), Bullets("How it was judged", said)
    )


def advice(result: Result, assessment: Assessment) -> list[str]:
    steps = []
    scored = worst_case([one for one in result.findings if one.view in ("logits", "probabilities")])
    for ruling in filter(leaks_too_much, assessment.gated):
        holds_files = ruling.view in ("weights", "embedding")
        guard = "Guard the weights and any templates as you would the people's photos. " * holds_files
        if holds_files and scored and scored.high <= (ruling.limit or 0):
            level = view_name(result, "logits")
            steps.append(f"{guard}Give callers only scores, and audit that with --access {level}.")
        elif read_access(ruling.view).breadth > 1:
            steps.append(f"{guard}Give callers only the best match, and audit that with --access label.")
        else:
            steps.append(
                "Even names alone give these faces away, so let only trusted callers query the model."
            )
    if assessment.verdict == "pass" and read_access(assessment.gated[0].view).classes:
        steps.append(
            "Cap each caller's queries: this pass holds for one query with each photo of a stranger."
        )
    return steps


def untested(result: Result) -> list[str]:
    left = ["attackers who train a face generator or decoder"]
    if result.audited.protocol.get("access") != "weights":
        left.append("an attacker who has the weights")
    if is_enrolled(result) and not _worst(result, ACCEPTED):
        left.append("whether the system accepts the faces")
    people = max((finding.people for finding in result.findings), default=0)
    if isinstance(classes := result.audited.settings.get("classes"), int) and classes > people:
        left.append(f"{classes - people} of the model's {classes} people")
    return left


def background(result: Result) -> list[Block]:
    view = str(result.audited.protocol.get("access", "logits"))
    assumed = [
        f"They have the model's {what_is_seen(result, view)} and photos of strangers, and none of its people.",
        "The judge picks among all the people who have --verify photos.",
    ]
    left_out = [
        "Whether a human would recognise the rebuilt faces, and whether they pass a camera's liveness check.",
        "Copies of single training photos. The attacks recover a person's usual look.",
    ]
    law = [
        "A face that can be recovered and named is personal data, and so are the weights or templates that hold it.",
        "The training photos that you keep stay personal data, whatever the verdict.",
    ]
    return scope_blocks(assumed, left_out, law)


OUTLINE = Outline(
    sentence, summary, advice=advice, background=background, terms=_TERMS, views=_VIEWS, attacks=_ATTACKS,
    untested=untested, charts="faceaudit.audits.reconstruction.charts:draw",
    subjects={NAMED: "rebuilt faces, named", ACCEPTED: "rebuilt faces, accepted"},
)  # fmt: skip
