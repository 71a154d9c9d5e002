"""What a release is held to: limits, an earlier release, and accepted risks."""

from datetime import date, datetime
from typing import Annotated

from pydantic import Field

from faceaudit.errors import InputError
from faceaudit.results.attack_id import AttackId
from faceaudit.results.findings import Interval
from faceaudit.results.record import Record

# Leakage cannot exceed 1, so a limit of 1 could never fail.
type MaxLeakage = Annotated[float, Field(ge=0, lt=1, strict=True)]


class Limit(Record):
    """A limit for one attribute or method, one view, or both. The most specific one applies."""

    subject: str | None = None
    view: str | None = None
    max_leakage: MaxLeakage


class Waiver(Record):
    """An accepted risk: until its last day, this subject's leakage does not decide the verdict."""

    subject: str
    view: str | None = None
    reason: Annotated[str, Field(pattern=r"\S")]
    until: date


class Reference(Record):
    """The worst leakage of one subject and view in the release that serves as the baseline."""

    subject: str
    view: str
    leakage: Interval
    attacks: list[AttackId] = []  # those to compare on, if the two audits did not run the same
    rise: Interval | None = None  # where the two were compared person by person
    audited: str | None = None  # the name, hash and time of the baseline's audit
    sha256: str | None = None
    time: datetime | None = None


class Gate(Record):
    max_leakage: MaxLeakage | None = None
    limits: list[Limit] = []
    waivers: list[Waiver] = []
    baseline: list[Reference] = []

    @property
    def is_set(self) -> bool:
        return self.max_leakage is not None or bool(self.limits or self.baseline)

    def limit_for(self, subject: str, view: str) -> float | None:
        matching = [one for one in self.limits if one.subject in (None, subject) and one.view in (None, view)]
        ranked = [(limit.subject is None, limit.view is None, limit.max_leakage) for limit in matching]
        return min(ranked)[2] if ranked else self.max_leakage


def make_gate(max_leakage: float | None, gate: Gate | None = None) -> Gate:
    """The gate of an audit that was given a plain limit, a whole gate, both or neither."""
    gate = gate or Gate()
    if max_leakage is None:
        return gate
    if not 0 <= max_leakage < 1:
        raise InputError(
            f"A limit of {max_leakage:g} is out of range: leakage runs from 0 (guessing) to 1 (full "
            "disclosure). Give --max-leakage from 0 to just under 1, such as 0.25."
        )
    return gate.model_copy(update={"max_leakage": float(max_leakage)})
