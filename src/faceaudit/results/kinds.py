"""What differs between the two audits, as far as the gate is concerned."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pydantic import JsonValue

from faceaudit.results.access import read_access
from faceaudit.results.findings import Control
from faceaudit.results.result import Result

type ControlKey = tuple[str, str | None, str | None]  # a control's name, subject and view


@dataclass(frozen=True)
class AuditKind:
    title: str
    subject: str  # what a finding is about
    breadth: Callable[[str], float]  # of a view: an attack in one counts in every broader one
    required: Callable[[Result], Iterator[ControlKey]]  # a control that is missing counts as not run
    protocol: dict[str, JsonValue]  # what a stored result means by leaving a key out


def _model_controls(result: Result) -> Iterator[ControlKey]:
    settings = result.audited.settings
    names = ["labels", "separation", "agreement", "spread", "strangers"]
    if any(given.role == "outputs" for given in result.audited.inputs):
        names.append("row-order")
    if isinstance(fed := settings.get("preprocessing"), dict) and fed.get("align", "none") != "none":
        names.append("faces-found")
    yield "recognition", None, None
    for subject, view in dict.fromkeys((f.subject, f.view) for f in result.findings if f.gated):
        yield "queries", subject, view
        if read_access(view).threshold is not None:
            yield "threshold", None, view
        yield from ((name, subject, None) for name in names)


def _picture_controls(result: Result) -> Iterator[ControlKey]:
    roles = {given.role for given in result.audited.inputs}
    faces = result.audited.protocol.get("faces")
    wanted = {
        "untouched-faces": "released" in roles,
        "other-files": "released" in roles,
        "metadata": "released" in roles,
        "originals": "originals" in roles,
        "command": result.audited.settings.get("command"),
        "central-box": result.findings
        and faces == "centre"
        and ("released" not in roles or "originals" in roles),
        "recognizer": result.findings,
        "grouping": result.audited.protocol.get("gallery") == "originals"
        and result.audited.protocol.get("recognizers"),
        "faces-found": result.findings and faces in ("detect", "table"),
    }
    yield from ((name, None, None) for name, applies in wanted.items() if applies)
    for subject, view in result.by_subject_and_view():
        yield "unredacted", None, view
        yield "strongest-attackers", subject, None


AUDIT_KINDS = {
    "infer": AuditKind(
        "Model audit",
        "Attribute",
        lambda view: read_access(view).breadth,
        _model_controls,
        {"access": "logits"},
    ),
    "redact-test": AuditKind(
        "Redaction audit",
        "Method",
        ("face", "scene").index,
        _picture_controls,
        {"detector": False, "recognizers": []},
    ),
}


def all_controls(result: Result) -> list[Control]:
    """The result's own, and one that was not run for each that is required and missing."""
    present = {(control.name, control.subject, control.view) for control in result.controls}
    summary = "The result lacks this control."
    remedy = "Run the audit again with this release of faceaudit."
    return result.controls + [
        Control(name=name, subject=subject, view=view, status="not-run", summary=summary, remedy=remedy)
        for name, subject, view in dict.fromkeys(AUDIT_KINDS[result.kind].required(result))
        if not present & {(name, s, v) for s in (subject, None) for v in (view, None)}
    ]
