"""`membership`, as the gate, baselines and reports know it."""

from collections.abc import Iterator

from faceaudit.audits.membership.detail import PERSON, Membership
from faceaudit.audits.membership.outline import OUTLINE
from faceaudit.results.access import read_access
from faceaudit.results.kinds import AuditKind, ControlKey
from faceaudit.results.result import Result


def _required(result: Result) -> Iterator[ControlKey]:
    yield "recognition", None, None
    if result.audited.settings.get("classes"):
        yield "members", None, None
    yield from ((name, PERSON, None) for name in ("strangers", "photos"))
    for subject in dict.fromkeys(finding.subject for finding in result.findings):
        yield from ((name, subject, None) for name in ("blind", "queries"))


KIND = AuditKind(
    title="Membership audit",
    subject="Question",
    function="faceaudit.audits.membership.audit:membership",
    detail=Membership,
    breadth=lambda view: read_access(view).breadth,
    required=_required,
    outline=OUTLINE,
    asks="membership",
    voiding=("blind",),
)
