"""Holding a release to the one before it."""

from collections.abc import Iterator
from typing import Any

from faceaudit.errors import InputError, some
from faceaudit.results.findings import NEGATED, OUTSIDE, Finding
from faceaudit.results.gate import Reference
from faceaudit.results.kinds import AUDIT_KINDS
from faceaudit.results.result import Result
from faceaudit.results.verdict import grouped, worst_case

_MORE_CANDIDATES, _FEWER_PHOTOS = 1.1, 0.8  # times the baseline's


def references(old: Result, name: str, new: Result | None = None) -> list[Reference]:
    """The leakages that a later release must not exceed. `name` is what messages call `old`.

    Two audits are compared on the attacks that both ran. Before there is a `new` one, those are the old one's.
    """
    if failed := [control.name for control in old.controls if control.status == "failed"]:
        raise InputError(
            f"{name} cannot be a baseline: its controls failed ({some(failed)}). Audit that release again."
        )
    found = []
    later = {(r.subject, r.view): _attacks(r.findings) for r in grouped(new)} if new else {}
    origin: dict[str, Any] = {"time": old.audited.time}
    origin |= {"audited": old.subject.name, "sha256": old.subject.sha256} if old.subject else {}
    for ruling in (ruling for ruling in grouped(old) if ruling.gated):
        subject = ruling.subject
        view = ruling.view
        own = _attacks(ruling.findings)
        same = later.get((subject, view)) == own
        shared = [] if same else sorted(own & later.get((subject, view), own))
        worst = worst_case(
            [finding for finding in ruling.findings if same or finding.attack.removesuffix(NEGATED) in shared]
        )
        if worst is None:
            raise InputError(
                f"{name} cannot be a baseline: it has no leakage for {subject}. Audit it again with --labels."
            )
        found.append(Reference(subject=subject, view=view, leakage=worst, attacks=shared, **origin))
    if not found:
        raise InputError(
            f"{name} cannot be a baseline: it has no gated finding. Audit it again with --gallery and --method."
        )
    return found


def repeating(old: Result) -> dict[str, object]:
    """The options under which an audit is comparable with this one, where the defaults may not be."""
    protocol = old.audited.protocol
    faces = {"faces": protocol["faces"]} if protocol.get("faces") in ("centre", "detect") else {}
    return {"thorough": bool(protocol.get("thorough")), **faces}


def _ran_backbone(result: Result) -> bool:
    return any(c.name == "strongest-attackers" and c.status == "held" for c in result.controls)


def check_comparable(new: Result, old: Result, name: str) -> None:
    """The people may differ, but the attacker may not: a weaker one would hide a rise."""
    if differences := _differences(new, old):
        raise InputError(
            f"The result is not comparable with the baseline {name}: {'; '.join(differences)}. Audit both releases "
            "in the same way."
        )


def _differences(new: Result, old: Result) -> list[str]:
    if new.kind != old.kind:
        return [f"it is from `{new.kind}` and the baseline from `{old.kind}`"]
    ours, theirs = (AUDIT_KINDS[new.kind].protocol | result.audited.protocol for result in (new, old))
    # These only add attacks. Those that ran are compared in their place.
    names = sorted((ours.keys() | theirs.keys()) - {"thorough", "detector", "recognizers"})
    found = [
        f"{name} is {ours.get(name)}, but was {theirs.get(name)}"
        for name in names
        if ours.get(name) != theirs.get(name)
    ]
    now, before = _gated(new), _gated(old)
    if not found and now.keys() != before.keys():
        found.append(f"it gates {_subjects(now) or 'nothing'}, and the baseline {_subjects(before)}")
    if found:
        return found
    sets, earlier = (
        {i.role: i.sha256 for i in r.audited.inputs if i.role.startswith("attack set")} for r in (new, old)
    )
    found = [
        f"other pictures or tuples make up the {role}" for role in sets if sets[role] != earlier.get(role)
    ]
    if new.kind == "redact-test":
        return [*found, *_weaker_attacker(new, old)]
    dropped = {attack for key in now for attack in _attacks(before[key]) - _attacks(now[key])}
    return [*found, f"only the baseline ran {some(sorted(dropped))} (see --thorough)"] if dropped else found


def _weaker_attacker(new: Result, old: Result) -> Iterator[str]:
    """What would make the same redaction read lower."""
    now, before = new.audited.settings, old.audited.settings
    if before.get("command") not in (None, now.get("command")):
        yield f"the baseline's attacker ran the tool {before['command']} (see --command)"
    if _ran_backbone(old) and now.get("backbone") != before.get("backbone"):
        yield f"--backbone is {now.get('backbone') or 'the default'}, but was {before.get('backbone') or 'the default'}"
    if old.audited.protocol.get("detector") and not new.audited.protocol.get("detector"):
        yield "the baseline's attacker had a face detector (see --detector)"
    if any(i.role == "recognizer" for i in old.audited.inputs) and not new.audited.protocol.get(
        "recognizers"
    ):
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


def _attacks(findings: list[Finding]) -> set[str]:
    """Every attack also runs negated, and is listed so only where that does better."""
    return {
        finding.attack.removesuffix(NEGATED) for finding in findings if not finding.attack.endswith(OUTSIDE)
    }


def _gated(result: Result) -> dict[tuple[str, str], list[Finding]]:
    return {key: findings for key, findings in result.by_subject_and_view().items() if findings[0].gated}


def _subjects(groups: dict[tuple[str, str], list[Finding]]) -> str:
    return some(dict.fromkeys(subject for subject, _ in groups))
