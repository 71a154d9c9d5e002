"""What a finding of `membership` holds beside its leakage."""

from collections.abc import Iterator

from faceaudit.results.findings import Detail, Finding, Interval
from faceaudit.results.record import Record

PERSON, PHOTO = "person", "photo"  # the two subjects
LEADING_RATES = (0.01, 0.001)
FOLDS = 10


class Found(Record):
    """The members above a threshold that was set, on other people, to this rate of false positives."""

    rate: float
    share: Interval
    false_positives: float  # as measured on the people who were judged


class Group(Record):
    name: str
    people: int
    found: float  # at 1% false positives
    leakage: Interval  # that share, less the most false positives that can fall on such a group


class Membership(Detail):
    KEY = "membership"

    members: int  # people on each side
    strangers: int
    photos: int  # of a person, in one trial
    queries: int  # of each photo
    auc: float
    found: list[Found]  # a rate for which there are too few strangers is left out
    exposed: list[Group] = []

    def groups(self) -> Iterator[tuple[str, Interval]]:
        return ((group.name, group.leakage) for group in self.exposed)

    def at(self, rate: float) -> Found | None:
        return next((found for found in self.found if found.rate == rate), None)


def membership_of(finding: Finding) -> Membership:
    return Membership.of(finding) or Membership(
        members=0, strangers=0, photos=1, queries=1, auc=0.5, found=[]
    )


def strangers_needed(rate: float) -> int:
    """Those outside a fold must number 1 / rate, or the threshold would lie beyond the highest of them."""
    return -(-round(1 / rate) * FOLDS // (FOLDS - 1))
