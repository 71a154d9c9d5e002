"""Holding a release to the one before it."""

from typing import Any

from faceaudit.errors import InputError, some
from faceaudit.results.attack_id import OUTSIDE, AttackId
from faceaudit.results.findings import Finding
from faceaudit.results.gate import Reference
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result
from faceaudit.results.verdict import grouped, worst_case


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
        compared = [finding for finding in ruling.findings if same or finding.attack.unsigned in shared]
        if (worst := worst_case(compared)) is None:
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
    protocol, repeated = old.audited.protocol, audit_kind(old.kind).repeated
    return {key: protocol[key] for key in repeated if protocol.get(key) in repeated[key]}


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
    kind = audit_kind(new.kind)
    ours, theirs = ({**kind.protocol, **result.audited.protocol} for result in (new, old))
    names = sorted((ours.keys() | theirs.keys()).difference(kind.additive))
    changed = [name for name in names if ours.get(name) != theirs.get(name)]
    found = [f"{name} is {ours.get(name)}, but was {theirs.get(name)}" for name in changed]
    before = _gated(old)
    now = {key: own for key, own in _gated(new).items() if key in before or key[1] not in kind.occasional}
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
    if kind.weaker:
        return [*found, *kind.weaker(new, old)]
    dropped = {attack for key in now for attack in _attacks(before[key]) - _attacks(now[key])}
    dropped = {attack for attack in dropped if attack.name not in kind.retired}
    return [*found, f"only the baseline ran {some(sorted(dropped))} (see --thorough)"] if dropped else found


def _attacks(findings: list[Finding]) -> set[AttackId]:
    return {finding.attack.unsigned for finding in findings if OUTSIDE not in finding.attack.variants}


def _gated(result: Result) -> dict[tuple[str, str], list[Finding]]:
    return {key: findings for key, findings in result.by_subject_and_view().items() if findings[0].gated}


def _subjects(groups: dict[tuple[str, str], list[Finding]]) -> str:
    return some(dict.fromkeys(subject for subject, _ in groups))
