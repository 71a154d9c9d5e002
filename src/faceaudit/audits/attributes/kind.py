"""`infer`, as the gate, baselines and reports know it."""

from collections.abc import Iterator

from faceaudit.audits.attributes.controls.repair_cost import repair_cost
from faceaudit.audits.attributes.report.outline import OUTLINE
from faceaudit.results.access import read_access
from faceaudit.results.inference import Inference
from faceaudit.results.kinds import AuditKind, ControlKey
from faceaudit.results.result import Result


def _required(result: Result) -> Iterator[ControlKey]:
    settings = result.audited.settings
    names = ["labels", "separation", "agreement", "spread", "strangers"]
    if any(given.role == "outputs" for given in result.audited.inputs):
        names.append("row-order")
    if isinstance(fed := settings.get("preprocessing"), dict) and fed.get("align", "none") != "none":
        names.append("faces-found")
    yield "recognition", None, None
    if result.audited.protocol.get("own_photos"):
        yield "attack-set", None, None  # which never holds
        return
    # Results of 0.2.0 lack this control but hold its figures, so it is missed only where it would not hold.
    if result.repair and (cost := repair_cost(result.repair)).status != "held":
        yield cost.name, None, None
    for subject, view in dict.fromkeys((f.subject, f.view) for f in result.findings if f.gated):
        yield "queries", subject, view
        if read_access(view).threshold is not None:
            yield "threshold", None, view
        yield from ((name, subject, None) for name in names)


KIND = AuditKind(
    title="Model audit",
    subject="Attribute",
    function="faceaudit.audits.attributes.audit:infer",
    detail=Inference,
    breadth=lambda view: read_access(view).breadth,
    required=_required,
    outline=OUTLINE,
    asks="attributes",
    protocol={"access": "logits"},
    repeated={"thorough": (True,)},
    additive=("thorough",),
    retired=("majority", "negated"),
)
