"""Figures as a reader without statistics would say them."""

import math

from faceaudit.results.access import read_access
from faceaudit.results.findings import Interval
from faceaudit.results.kinds import audit_kind
from faceaudit.results.result import Result

_ATTACKERS = {
    "weights": "has this model's weights",
    "embedding": "holds this model's templates",
    "logits": "can query this model",
}
_OF_EMBEDDINGS = {"logits": "scores", "probabilities": "relative scores"}


def in_ten(share: float, things: str = "") -> str:
    """`about 9 in 10 people`, with 100 for shares that would otherwise round to none or all."""
    if share in (0, 1):
        whole, part = ("all", "all the") if share else ("none", "none of the")
        return f"{part} {things}" if things else whole
    if not 0.005 <= share < 0.995:
        return f"{'nearly all' if share > 0.5 else 'fewer than 1 in 100'} {things}".strip()
    scale = 10 if 0.15 <= share < 0.95 else 100
    return f"about {round(share * scale)} in {scale} {things}".strip()


def counted(count: int, one: str, several: str = "") -> str:
    """`1 face`, `2 faces`. Give `several` unless it is `one` with an s."""
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def one_in(chance: float) -> str:
    return f"1 in {round(1 / chance):,}"


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{100 * share:.1g}%" if 1e-6 <= share < 0.001 else f"{share:.1%}"


def signed(x: float) -> str:
    return f"{round(x, 2) + 0.0:.2f}"  # adding 0.0 turns −0.0 into 0.0


def at_least(x: float) -> str:
    """Rounded up, so that a limit of this size is enough."""
    return signed(math.ceil(round(100 * x, 6)) / 100)


def interval(leakage: Interval | None) -> str:
    if leakage is None:
        return "–"
    value, low, high = map(signed, (leakage.value, leakage.low, leakage.high))
    return value if low == high else f"{value} ({low} to {high})"


def audited_name(result: Result) -> str:
    return result.subject.name if result.subject else result.kind


def is_enrolled(result: Result) -> bool:
    """The model's people were enrolled in it, and did not train it."""
    return any(given.role == "enrolled" for given in result.audited.inputs)


def subject_name(result: Result, subject: str) -> str:
    return audit_kind(result.kind).outline.subjects.get(subject, subject)


def view_name(result: Result, view: str) -> str:
    """An embedding model has no logits. What is stored under that name are its scores against the templates."""
    embeds = is_enrolled(result) or any(finding.view == "embedding" for finding in result.findings)
    return _OF_EMBEDDINGS.get(view, view) if embeds else view


def attacker(result: Result, view: str) -> str:
    """What follows "someone who"."""
    return _ATTACKERS.get(view) or f"sees only this model's {what_is_seen(result, view)}"


def what_is_seen(result: Result, view: str) -> str:
    access = read_access(view)
    if access.threshold is not None:
        return f"matches at a score of {access.threshold:g} or more"
    if access.classes:
        return "best match" if access.classes == 1 else f"{access.classes} best matches"
    return "embeddings and templates" if view == "embedding" else view_name(result, view)


def with_view(subject: str, view: str) -> str:
    """`blur (face)`, or `gender (blur, face)`."""
    return f"{subject[:-1]}, {view})" if subject.endswith(")") else f"{subject} ({view})"
