"""Figures as a reader without statistics would say them."""

from faceaudit.results.access import read_access
from faceaudit.results.findings import Interval
from faceaudit.results.result import Result


def in_ten(share: float) -> str:
    """`about 9 in 10`, with 100 for shares that would otherwise round to none or all."""
    if share in (0, 1):
        return "all the" if share else "none of the"
    if not 0.005 <= share < 0.995:
        return "nearly all" if share > 0.5 else "fewer than 1 in 100"
    scale = 10 if 0.15 <= share < 0.95 else 100
    return f"about {round(share * scale)} in {scale}"


def one_in(chance: float) -> str:
    return f"1 in {round(1 / chance)}"


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{100 * share:.1g}%" if 1e-6 <= share < 0.001 else f"{share:.1%}"


def signed(x: float) -> str:
    return f"{round(x, 2) + 0.0:.2f}"  # adding 0.0 turns −0.0 into 0.0


def interval(leakage: Interval | None) -> str:
    return f"{signed(leakage.value)} ({signed(leakage.low)} to {signed(leakage.high)})" if leakage else "–"


def audited_name(result: Result) -> str:
    return result.subject.name if result.subject else result.kind


def what_is_seen(view: str) -> str:
    access = read_access(view)
    if access.threshold is not None:
        return f"matches at a score of {access.threshold:g} or more"
    if view == "embedding":
        return "embeddings and templates"
    return f"{view} classes" if view.startswith("top-") else view
