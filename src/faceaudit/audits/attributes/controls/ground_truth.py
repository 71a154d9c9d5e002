"""Controls on the attack set and the labels: do they show what their names say?"""

from itertools import combinations

import numpy as np

from faceaudit.audits.attributes.scoring.metrics import smallest_passable
from faceaudit.results.findings import Control, ControlStatus, Interval
from faceaudit.results.intervals import rate_bounds

_LEAST_SEPARATION = 0.6
# As the chance that the pixel classifier orders two people with different values as their labels do.
_LEAST_AGREEMENT, _LEAST_PAIR_AGREEMENT = 0.65, 0.55
_STRETCHES = 6  # of the labelled classes; each needs a third of its share of the --verify people
_SIGNIFICANT = 2.6  # standard errors
_MORE_PEOPLE = "Give --labels and --verify photos for more classes of each value."
type Agreements = dict[tuple[int, int], tuple[float, float]]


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
            remedy="Give --labels with each class's true value; `faceaudit label` drafts that table.",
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


def agreement(
    subject: str, values: list[str], readings: np.ndarray, people: np.ndarray, labels: np.ndarray
) -> Control:
    """That classifier's `readings` (people, values) of the `--verify` people fit their labels.

    `people` are their classes in order, and `labels` holds every class's value.
    """
    known = labels[people] >= 0
    readings, truth = readings[known], labels[people][known]
    # Where each of them stands among the labelled classes, from 0 to 1.
    place = (np.cumsum(labels >= 0)[people[known]] - 0.5) / max(1, np.sum(labels >= 0))
    pairs = _pair_agreements(readings, truth)
    if not pairs:
        summary = "Too few of the --verify people are labelled."
        return Control(
            name="agreement", subject=subject, status="not-run", summary=summary, remedy=_MORE_PEOPLE
        )
    overall, error = _pooled(pairs)
    (a, b), (least, least_error) = min(pairs.items(), key=lambda pair: pair[1])
    summary = (
        f"Pixels order the --verify people as their labels do in {overall:.0%} of pairs; guessing gives 50%"
    )
    status: ControlStatus = "held"
    remedy = ""
    if overall < _LEAST_AGREEMENT or least < _LEAST_PAIR_AGREEMENT:
        if overall >= _LEAST_AGREEMENT:
            summary = f"{summary}. For {values[a]} against {values[b]} it is {least:.0%}"
            error = least_error
        status = "failed" if error < 0.15 or least < 0.5 - _SIGNIFICANT * least_error else "weak"
        remedy = (
            "Check that the label rows are in the model's class order (not shifted, or sorted as text), and that no "
            "value names are swapped in the labels or the attack set."
        )
    elif _slips_part_way(readings, truth, place):
        status = "failed"
        summary = f"{summary}. In one third of the classes it is far lower than in another"
        remedy = "Look for a label row that was dropped or added part of the way down the table."
    elif np.histogram(place, _STRETCHES, (0, 1))[0].min() < len(place) / _STRETCHES / 3:
        status = "weak"
        summary = f"{summary}. But a stretch of the labelled classes has few --verify photos or none"
        remedy = "Give --verify photos from the first labelled class to the last. A row lost beyond them goes unseen."
    elif overall < 0.5 + _SIGNIFICANT * error:
        status, remedy = "weak", _MORE_PEOPLE
    figures = {"agreement": overall, "least_pair": least, "people": len(truth)}
    return Control(
        name="agreement",
        subject=subject,
        status=status,
        summary=f"{summary}.",
        remedy=remedy,
        figures=figures,
    )


def _pair_agreements(readings: np.ndarray, truth: np.ndarray) -> Agreements:
    """For each two values: the area under the ROC curve, and its standard error if the labels were random.

    It uses order alone, so it does not matter that real photos look unlike the edits that the classifier learnt from.
    """
    found = {}
    for a, b in combinations(np.unique(truth).tolist(), 2):
        lean = readings[:, a] - readings[:, b]
        first, second = lean[truth == a], lean[truth == b]
        area = float(np.sign(first[:, None] - second).mean() + 1) / 2
        found[a, b] = area, float(np.sqrt((len(first) + len(second) + 1) / (12 * len(first) * len(second))))
    return found


def _pooled(pairs: Agreements) -> tuple[float, float]:
    areas, errors = np.array(list(pairs.values())).T
    return float(np.average(areas, weights=errors**-2)), float(np.sum(errors**-2) ** -0.5)


def _slips_part_way(readings: np.ndarray, truth: np.ndarray, place: np.ndarray) -> bool:
    thirds = [
        _pair_agreements(readings[part], truth[part]) for part in (place * 3 // 1 == n for n in range(3))
    ]
    measured = sorted(_pooled(pairs) for pairs in thirds if pairs)
    if len(measured) < 2:
        return False
    worst, worst_error = measured[0]
    best, best_error = measured[-1]
    return best - worst > max(0.15, _SIGNIFICANT * float(np.hypot(worst_error, best_error)))
