"""What to do after an audit of attributes, beside the remedies of its controls."""

from faceaudit.audits.attributes.report import repair
from faceaudit.reports.decision import leaks_too_much
from faceaudit.reports.wording import view_name
from faceaudit.results.access import read_access
from faceaudit.results.inference import inference_of
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, Ruling, worst_case


def advice(result: Result, assessment: Assessment) -> list[str]:
    steps = []
    if result.repair:
        steps += repair.advice(result, result.repair, assessment)
    elif any(map(leaks_too_much, assessment.gated)):
        steps += _less_leakage(result, assessment)
    for control in (c for c in result.controls if c.status != "held" and c not in assessment.blockers):
        # These only bar a pass, but they bear on the figures under any verdict.
        if control.name in ("threshold", "attack-set"):
            steps.append(f"{control.summary} {control.remedy}")
        elif control.name == "labels":
            steps.append(control.remedy)
    if assessment.verdict != "pass":
        return steps
    if cap := result.audited.protocol.get("max_queries"):
        return [*steps, f"This pass holds only while the service holds each caller to {cap} queries in all."]
    if read_access(assessment.gated[0].view).classes:
        budget = max(inference_of(f).queries for f in result.findings if f.gated)
        steps.append(
            f"This pass holds for a budget of {budget} queries. Cap each caller at that, or audit with more."
        )
    return steps


def _highest(ruling: Ruling) -> float:
    worst = worst_case(ruling.findings)
    return max([worst.high if worst else 1, *(own.value for _, own in ruling.groups)])


def _less_leakage(result: Result, assessment: Assessment) -> list[str]:
    gated = read_access(assessment.gated[0].view)
    if gated.name == "weights":
        return [f"Keep the weights private, and audit that with --access {view_name(result, 'logits')}."]
    steps = ["Make the model leak less with `faceaudit repair`."]
    if result.audited.protocol.get("own_photos"):
        return steps
    limits = {ruling.subject: ruling.limit for ruling in assessment.gated}

    def is_within(view: str) -> bool:
        return all(_highest(r) <= (limits[r.subject] or 0) for r in assessment.rulings if r.view == view)

    narrower = [r.view for r in assessment.rulings if read_access(r.view).breadth < gated.breadth]
    if view := next(filter(is_within, narrower), None):
        # Without the cap, more queries would bring the leak back.
        cap = min(inference_of(finding).queries for finding in result.findings if finding.view == view)
        options = f"--access {view_name(result, view)} --max-queries {cap}"
        return [
            *steps,
            f"Or return less and cap each caller's queries. With {options}, the leak is within the limit.",
        ]
    lower = "a lower --max-queries" if "max_queries" in result.audited.protocol else "--max-queries"
    if gated.breadth <= 1:
        return [*steps, f"Or allow each caller fewer queries, and audit that with {lower}."]
    return [*steps, f"Or return only a name, and allow few queries: --access label with {lower}."]
