"""Controls on the attack set and the labels: do they show what their names say?"""

from itertools import combinations

import numpy as np

from faceaudit.results.findings import Control, Interval
from faceaudit.results.intervals import rate_bounds
from faceaudit.results.metrics import smallest_passable

_LEAST_SEPARATION = 0.6


def labelled(subject: str, truth: np.ndarray, leakage: Interval | None, labelled_only: bool) -> Control:
    """Classes with no label are taken to leak fully, unless they are declared out of scope."""
    people = int(np.sum(truth >= 0))
    values = len(np.unique(truth[truth >= 0]))
    if values < 2:
        return Control(
            name="labels",
            subject=subject,
            status="weak" if values else "not-run",
            summary="All labelled classes share one value." if values else "No class is labelled.",
            remedy="Add people with another value to --labels."
            if values
            else "Give --labels, a table of each class's true values. `faceaudit label` drafts one.",
        )
    smallest, rest = smallest_passable(truth), len(truth) - people
    figures = {"people": people, "smallest_passable_limit": smallest}
    unknown = 0 if labelled_only else rest / len(truth)
    return Control(
        name="labels",
        subject=subject,
        status="held",
        summary=f"{people} of {len(truth)} classes are labelled"
        + (", and the rest count as fully leaked." if unknown else "."),
        remedy="Label the other classes, or declare them out of scope with --labelled-only.",
        figures=figures | ({"out_of_scope": rest} if labelled_only else {}),
        floor=unknown + (1 - unknown) * leakage.high if unknown and leakage else None,
    )


def separation(subject: str, values: list[str], readings: np.ndarray) -> Control:
    """A pixel classifier tells every two values apart. `readings` are held out: (values, tuples, values)."""
    pictures = 2 * readings.shape[1]

    def hits(a: int, b: int) -> float:
        leads = np.concatenate([readings[a, :, a] - readings[a, :, b], readings[b, :, b] - readings[b, :, a]])
        return float((np.sign(leads) + 1).sum() / 2)

    least, a, b = min((hits(a, b), a, b) for a, b in combinations(range(len(values)), 2))
    low, high = rate_bounds(np.array(least), np.array(pictures))
    holds = least / pictures >= _LEAST_SEPARATION and low > 0.5
    broken = not holds and high < 0.75
    return Control(
        name="separation",
        subject=subject,
        status="held" if holds else "failed" if broken else "weak",
        summary=f"A pixel classifier tells {values[a]} from {values[b]} in {least / pictures:.0%} of held-out "
        f"pictures{', the least of any pair' if len(values) > 2 else ''}; guessing gives 50%.",
        remedy=f"Look at the folders {values[a]} and {values[b]}: they must show different values. "
        + ("Craft or filter them again." if broken else "If they do, add tuples."),
        figures={"accuracy": least / pictures, "pictures": pictures},
    )
