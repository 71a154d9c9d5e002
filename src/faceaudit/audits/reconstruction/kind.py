"""`reconstruct`, as the gate, baselines and reports know it."""

from collections.abc import Iterator

from faceaudit.audits.reconstruction.detail import NAMED, Reconstruction
from faceaudit.audits.reconstruction.report import OUTLINE
from faceaudit.results.access import read_access
from faceaudit.results.kinds import AuditKind, ControlKey
from faceaudit.results.result import Result


def _required(result: Result) -> Iterator[ControlKey]:
    yield from ((name, None, None) for name in ("recognition", "strangers", "attack"))
    yield "judge", NAMED, None
    yield from (("shuffled", finding.subject, None) for finding in result.findings)


KIND = AuditKind(
    title="Reconstruction audit",
    subject="Finding",
    function="faceaudit.audits.reconstruction.audit:reconstruct",
    detail=Reconstruction,
    breadth=lambda view: read_access(view).breadth,
    required=_required,
    outline=OUTLINE,
    voiding=("strangers", "shuffled"),
    asks="reconstruction",
)
