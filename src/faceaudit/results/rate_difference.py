"""The difference of two rates, with its interval. It needs no SciPy, so that `report` starts quickly."""

import math
from statistics import NormalDist

from faceaudit.results.findings import Interval


def rate_difference(higher: tuple[int, int], lower: tuple[int, int], tests: int) -> Interval:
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
