"""A model's other outputs are attacked as its main one is. Any that cannot be bars a pass."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.measure import Measured
from faceaudit.errors import some
from faceaudit.execution.progress import note
from faceaudit.results.access import read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.result import Result
from faceaudit.results.verdict import worst_case
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.other_outputs import OtherOutputs, other_outputs, targets_of
from faceaudit.targets.target import Target

_OF_EACH_OUTPUT = ("queries", "replies")


def with_other_outputs(
    main: Measured, attack_sets: list[AttackSet], measure: Callable[[Target], Measured]
) -> Measured:
    """Each attack's finding is that of the output on which it did best, so baselines compare as they always do."""
    target = main.target
    sets = [list(zip(*found.tuples, strict=True)) for found in attack_sets]
    if not isinstance(target, LocalTarget) or not (others := other_outputs(target, sets)):
        return main
    result, audited = main.result, []
    for name, sample in others.rows.items():
        for other in targets_of(target, name, sample):
            if other.enrolment or main.gated != "embedding":
                note(f"Auditing the output `{name}`.")
                result = _merged(result, measure(other).result, name)
                audited.append(name)
    result = result.model_copy(update={"controls": [*result.controls, _control(others, audited)]})
    return replace(main, result=result, several_outputs=bool(audited))


def _merged(result: Result, other: Result, name: str) -> Result:
    gated = [finding for finding in other.findings if finding.gated]
    widest = max(read_access(finding.view).breadth for finding in (*result.findings, *gated))
    gated_views = {finding.view for finding in (*result.findings, *gated) if finding.gated}
    gated_views = gated_views & {"weights"} or gated_views  # the other outputs are only queried
    worst: dict[tuple[str, str, str], Finding] = {}
    for finding in (*result.findings, *(f for f in other.findings if read_access(f.view).breadth <= widest)):
        key = finding.subject, finding.view, finding.attack
        worst[key] = max(worst.get(key, finding), finding, key=lambda f: f.leakage.value if f.leakage else 0)
    findings = [
        finding.model_copy(update={"gated": finding.view in gated_views}) for finding in worst.values()
    ]
    shown = {"view": None} if "weights" in gated_views else {}
    controls = [
        control.model_copy(update={"summary": f"On the output `{name}`: {control.summary}"} | shown)
        for control in other.controls
        if control.name in _OF_EACH_OUTPUT
    ]
    leakage = worst_case(gated)
    notes = [f"By itself, the output `{name}` leaks up to {leakage.value:.2f}."] if leakage else []
    return result.model_copy(
        update={
            "findings": findings,
            "controls": [*result.controls, *controls],
            "notes": [*result.notes, *notes],
        }
    )


def _control(others: OtherOutputs, audited: list[str]) -> Control:
    unenrolled = [name for name in others.rows if name not in audited]
    left = [*others.unknown, *unenrolled]
    kinds = {
        "Not audited": left,
        "Audited": list(dict.fromkeys([others.main, *audited])),
        "Adding nothing to those": others.harmless,
        "Inner layers, taken not to be served": others.layers,
    }
    remedy = f"Export, wrap or serve the model without {_listed(left)}, and audit that."
    if unenrolled:
        remedy += (
            f" To have {_listed(unenrolled)} audited as an embedding, give --verify a photo of every class."
        )
    return Control(
        name="outputs",
        status="weak" if left else "held",
        summary=" ".join(
            ["The model has several outputs.", *(f"{k}: {_listed(v)}." for k, v in kinds.items() if v)]
        ),
        remedy=remedy if left else "",
        figures={"audited": len(kinds["Audited"]), "not_audited": len(left)},
    )


def _listed(names: Iterable[str]) -> str:
    return some(f"`{name}`" for name in names)
