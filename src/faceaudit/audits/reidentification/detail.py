"""What a finding of `redact-test` holds beside its leakage."""

from typing import Literal

from faceaudit.results.findings import Detail, Point

type Adversary = Literal["naive", "parrot", "restoring"]
BODY, RELEASED = "body", "released"  # a view, and the subject that a release is
FEW = 20  # people; with so many, a limit of 0.25 can be passed by the attacks themselves


def attribute_subject(attribute: str, method: str) -> str:
    return f"{attribute} ({method})"


def parts_of(subject: str) -> tuple[str | None, str]:
    """Its attribute, unless it is about naming people, and its method."""
    attribute, found, method = subject.rpartition(" (")
    return (attribute, method[:-1]) if found else (None, subject)


class Identification(Detail):
    """How an attack on redacted pictures did."""

    KEY = "identification"

    adversary: Adversary
    probes: int
    rank5: float
    margin: float  # mean lead of the true person's score over the best other one
    unredacted: float | None  # rank-1 of the same attacker on the clear probes
    by_rank: list[Point] = []
    by_candidates: list[Point] = []
