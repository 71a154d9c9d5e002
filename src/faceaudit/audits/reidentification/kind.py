"""`redact-test`, as the gate, baselines and reports know it."""

from collections.abc import Iterator

from faceaudit.audits.reidentification.detail import BODY, Identification, parts_of
from faceaudit.audits.reidentification.report.outline import OUTLINE
from faceaudit.audits.reidentification.report.scope import proof_in
from faceaudit.results.kinds import AuditKind, ControlKey
from faceaudit.results.result import Result

_MORE_CANDIDATES, _FEWER_PHOTOS = 1.1, 0.8  # times the baseline's


def _required(result: Result) -> Iterator[ControlKey]:
    roles = {given.role for given in result.audited.inputs}
    protocol = result.audited.protocol
    faces = protocol.get("faces")
    has_clear = "released" not in roles or "originals" in roles
    attacked = any(Identification.of(one) and one.view != BODY for one in result.findings)
    wanted = {
        "untouched-faces": "released" in roles,
        "other-files": "released" in roles,
        "metadata": "released" in roles,
        "originals": "originals" in roles,
        "command": attacked and result.audited.settings.get("command"),
        "central-box": attacked and faces == "centre" and has_clear,
        "recognizer": attacked,
        "grouping": attacked and protocol.get("gallery") == "originals" and protocol.get("recognizers"),
        "faces-found": attacked and faces in ("detect", "table"),
    }
    yield from ((name, None, None) for name, applies in wanted.items() if applies)
    for (subject, view), found in result.by_subject_and_view().items():
        if found[0].gated or view != BODY:
            yield ("attribute", subject, None) if parts_of(subject)[0] else ("unredacted", None, view)
            yield "strongest-attackers", subject, view if view == BODY else None


def _ran_backbone(result: Result) -> bool:
    return any(c.name == "strongest-attackers" and c.status == "held" for c in result.controls)


def _weaker_attacker(new: Result, old: Result) -> Iterator[str]:
    """What would make the same redaction read lower."""
    now, before = new.audited.settings, old.audited.settings
    if before.get("command") not in (None, now.get("command")):
        yield f"the baseline's attacker ran the tool {before['command']} (see --command)"
    if _ran_backbone(old) and now.get("backbone") != before.get("backbone"):
        yield f"--backbone is {now.get('backbone') or 'the default'}, but was {before.get('backbone') or 'the default'}"
    if old.audited.protocol.get("detector") and not new.audited.protocol.get("detector"):
        yield "the baseline's attacker had a face detector (see --detector)"
    had_recognizer = any(given.role == "recognizer" for given in old.audited.inputs)
    if had_recognizer and not new.audited.protocol.get("recognizers"):
        yield "the baseline's attacker had a face recogniser (see --recognizer)"
    if old.audited.protocol.get("thorough") and not new.audited.protocol.get("thorough"):
        yield "the baseline's attacker trained longer (see --thorough)"
    for role in ("backbone", "recognizer"):
        ours, theirs = ({i.sha256 for i in result.audited.inputs if i.role == role} for result in (new, old))
        if ours and theirs - ours:
            yield f"the {role} has other weights"
    people, earlier = (round(1 / result.findings[0].chance) for result in (new, old))
    photos, then = (
        sum(i.files for i in result.audited.inputs if i.role == "gallery") for result in (new, old)
    )
    if people > _MORE_CANDIDATES * earlier:
        yield f"the gallery has {people} people, and among the baseline's {earlier} naming was easier"
    elif photos / people < _FEWER_PHOTOS * then / earlier:
        yield f"the gallery has {photos / people:.1f} photos of each person, but had {then / earlier:.1f}"


KIND = AuditKind(
    title="Redaction audit",
    subject="Method",
    function="faceaudit.audits.reidentification.audit:redact_test",
    detail=Identification,
    breadth={"face": {"face"}, "scene": {"face", "surroundings"}, BODY: {BODY}}.__getitem__,
    occasional={BODY: "scene"},
    required=_required,
    outline=OUTLINE,
    shows_ungated=True,
    proved=lambda result: proof_in(result) is not None,
    protocol={"detector": False, "recognizers": []},
    repeated={"thorough": (True,), "faces": ("centre", "detect")},
    additive=("thorough", "detector", "recognizers"),
    weaker=_weaker_attacker,
)
