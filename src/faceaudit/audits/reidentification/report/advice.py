"""What to do after an audit of redacted pictures, beside the remedies of its exposures and controls."""

from collections.abc import Iterator

from faceaudit.audits.reidentification.detail import BODY, RELEASED, parts_of
from faceaudit.audits.reidentification.report.scope import by_method, held, proof_in
from faceaudit.errors import some
from faceaudit.reports.wording import signed
from faceaudit.results.result import Result
from faceaudit.results.verdict import Assessment, meets_limits, worst_case

_WHOLE_PEOPLE = "`faceaudit redact --cover people,text`"


def advice(result: Result, assessment: Assessment) -> list[str]:
    if proof_in(result) and not assessment.gated:
        return ["Look through the pictures for missed faces, and for what else could name somebody."]
    if not result.findings:
        own = [control.remedy for control in result.controls if control.name == "gallery"]
        return own or ["Add --gallery DIR or --originals DIR, to test whether the people can be named."]
    steps = [*_choice(result, assessment), *_stronger(result, assessment)]
    if not proof_in(result):
        steps += [one.remedy for one in result.controls if one.name == "recognizer" and one.status != "held"]
    return steps


def _choice(result: Result, assessment: Assessment) -> list[str]:
    """Among several methods."""
    methods = by_method(assessment)
    highs = {
        method: worst.high
        for method, rulings in methods.items()
        if (worst := worst_case([finding for ruling in rulings for finding in ruling.findings]))
    }
    if len(highs) < 2:
        return []
    meeting = [method for method, rulings in methods.items() if meets_limits(result.gate, rulings)]
    proven = [method for method in meeting if held(result, "strongest-attackers", method)]
    if proven and held(result, "recognizer"):
        useful = {use.subject: use.usefulness for use in result.utility}
        best = max(proven, key=lambda method: useful.get(method, 0))
        passed = all(ruling.verdict == "pass" for ruling in methods[best])
        return [
            f"Use {best}: of the methods that faced every attacker, it is the most useful that meets the limit."
            + f" Gate it with --method {best}." * (not passed)
        ]
    if meeting:
        return [
            f"Audit {some(meeting, 3)} with --method. No method within the limit has faced every attacker yet."
        ]
    limited = result.gate.max_leakage is not None or bool(result.gate.limits)
    least = min(highs, key=highs.__getitem__)
    said = ["No method tested meets the limit."] * limited
    if held(result, "recognizer"):
        said.append(f"Against the attackers that ran, {least} leaks least: at most {signed(highs[least])}.")
    return [" ".join(said)]


def _stronger(result: Result, assessment: Assessment) -> Iterator[str]:
    """Only what this redaction has not done yet."""
    methods = by_method(assessment)
    if any(meets_limits(result.gate, rulings) for rulings in methods.values()):
        return
    leaks = {
        (parts_of(ruling.subject)[0], ruling.view)
        for ruling in assessment.gated or assessment.rulings
        if (worst := worst_case(ruling.own))
        and (worst.low > 0 if ruling.limit is None else worst.value > ruling.limit)
    }
    leaking = {view for attribute, view in leaks if not attribute}
    made = result.audited.settings.get("made by")
    made = made if isinstance(made, dict) else {"region": result.audited.protocol.get("region")}
    solid = made.get("method") == "black-box" or "black-box" in methods
    use = "redact again with" if RELEASED in methods else "use"
    wider = (
        f"hide whole people with {_WHOLE_PEOPLE}" if made.get("region") == "head" else f"{use} --region head"
    )
    if "face" in leaking and not solid:
        yield f"The face itself names people: {use} --method black-box."
    if "scene" in leaking or ("face" in leaking and solid and len(methods) == 1):
        yield f"Hair, clothes and background name people: {wider}."
    if BODY in leaking:
        covered = "person" in str(result.audited.settings.get("cover"))
        how = f"{use} --method black-box too" if covered else f"hide them with {_WHOLE_PEOPLE}"
        yield f"Clothes and build name people: {how}."
    if told := sorted({attribute for attribute, _ in leaks if attribute}):
        by_face = not solid and any(attribute and view == "face" for attribute, view in leaks)
        how = f"{use} --method black-box" if by_face else f"use {_WHOLE_PEOPLE}"
        yield f"The pictures still show people's {some(told)}: {how}, or accept that with a waiver."
    if leaking:
        yield "--per-photo FILE lists the pictures that were named, to withdraw them."
