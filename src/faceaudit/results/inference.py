"""What a finding about an attribute holds beside its leakage."""

from collections.abc import Iterator

from faceaudit.results.findings import Detail, Finding, Interval, Point
from faceaudit.results.rate_difference import rate_difference
from faceaudit.results.record import Record

UNDECIDED = "undecided"
# The lower end allows for this many attacks, whatever their number, so that one more never softens a verdict.
_ATTACKS = 32


class ValueScore(Record):
    value: str
    people: int
    precision: float
    recall: float
    f1: float


class Inference(Detail):
    """How an attack on an attribute did. Without labels, only the first three fields are known."""

    KEY = "inference"

    queries: int
    inferred: dict[str, int]  # classes per inferred value, and last those left undecided by a tie, if any
    stability: float | None  # share of classes on which two halves of the attack set agree
    scores: list[ValueScore] = []
    confusion: list[list[int]] = []  # rows are true values and columns inferred ones, as in `inferred`
    by_tuples: list[Point] = []

    def groups(self) -> Iterator[tuple[str, Interval]]:
        """Recall less the rate of false positives (Youden's J), of the answer that is each value's or of none at all.

        An answer that a value's people get less often than the others tells as much, so the sign is dropped.
        """
        counts, names = self.confusion, list(self.inferred)
        everyone = sum(map(sum, counts))
        totals = [sum(column) for column in zip(*counts, strict=True)]
        for value, row in enumerate(counts):
            people = sum(row)
            for column in (value, *range(len(counts), len(row))) if 0 < people < everyone else ():
                rates = [(row[column], people), (totals[column] - row[column], everyone - people)]
                lower, higher = sorted(rates, key=lambda rate: rate[0] / rate[1])
                yield names[value], rate_difference(higher, lower, _ATTACKS * len(counts))


def inference_of(finding: Finding) -> Inference:
    return Inference.of(finding) or Inference(queries=0, inferred={}, stability=None)
