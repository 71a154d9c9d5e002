"""How far an attack sets each value's people apart from the rest, which an average over the values can hide."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

from faceaudit.results.findings import Finding, Interval

UNDECIDED = "undecided"
# The lower end allows for this many attacks, whatever their number, so that one more never softens a verdict.
_ATTACKS = 32


@dataclass(frozen=True)
class ValueLeakage:
    value: str
    attack: str
    leakage: Interval


def value_leakages(finding: Finding) -> Iterator[ValueLeakage]:
    """Recall less the rate of false positives (Youden's J), of the answer that is each value's or of none at all.

    An answer that a value's people get less often than the others tells as much, so the sign is dropped.
    """
    if finding.inference is None:
        return
    counts = finding.inference.confusion
    names = list(finding.inference.inferred)
    everyone = sum(map(sum, counts))
    totals = [sum(column) for column in zip(*counts, strict=True)]
    for value, row in enumerate(counts):
        people = sum(row)
        for column in (value, *range(len(counts), len(row))) if 0 < people < everyone else ():
            rates = [(row[column], people), (totals[column] - row[column], everyone - people)]
            lower, higher = sorted(rates, key=lambda rate: rate[0] / rate[1])
            yield ValueLeakage(
                names[value], finding.attack, _difference(higher, lower, _ATTACKS * len(counts))
            )


def _difference(higher: tuple[int, int], lower: tuple[int, int], tests: int) -> Interval:
    """Newcombe's interval for the difference of two rates, each given as hits and people."""
    first, second = higher[0] / higher[1], lower[0] / lower[1]
    below, above = (NormalDist().inv_cdf(1 - 0.025 / n) for n in (tests, 1))
    return Interval(
        value=first - second,
        low=first - second - math.hypot(_reach(*higher, -below), _reach(*lower, below)),
        high=first - second + math.hypot(_reach(*higher, above), _reach(*lower, -above)),
    )


def _reach(hits: int, people: int, z: float) -> float:
    """From a rate to one end of Wilson's interval, with a correction for continuity."""
    rate = min(1.0, max(0.0, (hits + math.copysign(0.5, z)) / people))
    spread = z * math.sqrt(rate * (1 - rate) / people + (z / people / 2) ** 2)
    return (rate + z * z / people / 2 + spread) / (1 + z * z / people) - hits / people
