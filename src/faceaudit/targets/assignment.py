"""Does each row or output belong to the person whose name it bears? The `--verify` photos can tell.

A model that merely errs puts the right person near the top, and is unsure of its mistake. A row under the wrong name
leaves that person anywhere in the ranking, and somebody else's row matches them as surely as their own should.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri, pdtrc

from faceaudit.recognition.matching import standardised
from faceaudit.results.intervals import rate_bounds

_FALSE_ALARMS = 1e-4
_LEAST_PEOPLE = 3
_TOLERATED = 0.015  # of the people, for photos that are filed wrongly or show another face
_NEAR = 0.05  # of the classes: an honest miss ranks the right person within so many
_NEIGHBOURS = 5  # offsets
_SPREAD = 1.5  # of the right class's score, against a wrong one's. Some photos are far harder than others.


@dataclass(frozen=True, eq=False)
class Standings:
    """An entry for each person who has photos. Scores are standardised, and averaged over that person's photos."""

    classes: int
    person: np.ndarray
    rank: np.ndarray  # how many classes score higher than their own
    rival: np.ndarray  # the best of the other classes, or −1 if several tie
    sureness: np.ndarray  # the best score

    @classmethod
    def of(cls, scores: np.ndarray, classes: np.ndarray) -> Self:
        """`scores` has shape (photos, classes), and `classes` holds each photo's."""
        entries = []
        for person in np.unique(classes):
            row = standardised(scores[classes == person]).mean(axis=0)
            rank, sureness = np.sum(row > row[person]), row.max()
            row[person] = -np.inf
            entries.append((person, rank, row.argmax() if np.sum(row == row.max()) == 1 else -1, sureness))
        return cls(scores.shape[1], *map(np.array, zip(*entries, strict=True)))


def better_assignment(
    standings: Standings, rows: np.ndarray | None = None, names: Sequence[str] | None = None
) -> str | None:
    """How the people fit other rows better, in words. `rows` holds each stored row's class, in the file's order."""
    listed = np.arange(standings.classes)
    orders = [listed] if rows is None else [rows[np.sort(np.unique(rows, return_index=True)[1])], listed]
    found = (
        _resorted(standings, names),
        *(_shifted(standings, order) for order in orders),
        _swapped(standings),
    )
    return next(filter(None, found), None)


def unknown_share(standings: Standings) -> float:
    """The share of the people whom the scores know no better than chance, or 0 if honest errors explain them.

    A third of those rank in the last third, where a model that is right so often puts very few of the people it knows.
    """
    people = len(standings.person)
    last = np.sum(standings.rank >= 2 * standings.classes / 3)
    named = np.clip(np.mean(standings.rank == 0), 0.01, 0.99)
    # In standard deviations of the wrong classes' scores.
    lead = ndtri(1 - 1 / standings.classes) + ndtri(named)
    usual = ndtr((ndtri(1 / 3) - lead) / _SPREAD)
    return min(1.0, 3 * last / people) if _clearly_over(last, people, usual + _TOLERATED) else 0.0


def is_graded(scores: np.ndarray) -> bool:
    """Whether the low scores mean anything. Where they are noise, two photos' rankings never correlate."""
    sample = scores[:200, :2000]
    ranks = standardised(sample.argsort(axis=1).argsort(axis=1))
    pairs = (ranks @ ranks.T)[np.triu_indices(len(ranks), 1)]
    return bool(len(pairs) and np.mean(pairs**2) * (sample.shape[1] - 1) > 1.5)


def _shifted(standings: Standings, order: np.ndarray) -> str | None:
    """Many people's best rival lies the same number of rows away.

    Look-alikes who are listed together lie on both sides alike, so the offsets around and opposite say what is usual.
    """
    size, place = standings.classes, np.argsort(order)
    offsets = (place[standings.rival] - place[standings.person]) % size
    # Where a person has several rows and only one has slipped, the neighbour comes second.
    for counted in (standings.rank > 0, standings.rank >= 0):
        counted &= standings.rival >= 0
        counts = np.bincount(offsets[counted], minlength=size)
        offset = int(counts.argmax())
        around = np.setdiff1d((offset + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)) % size, [0, offset])
        usual = max(counts[-offset], counts[around].mean() if len(around) else 0, counted.sum() / (size - 1))
        if counts[offset] >= _LEAST_PEOPLE and pdtrc(counts[offset] - 1, usual) * size < _FALSE_ALARMS:
            start = np.quantile(place[standings.person[counted & (offsets == offset)]], 0.02) / size
            steps, way = (offset, "later") if 2 * offset <= size else (size - offset, "earlier")
            return (
                f"{counts[offset]} of {len(offsets)} people match whoever is listed {steps} {way}, from about "
                f"{start:.0%} of the way down"
            )
    return None


def _resorted(standings: Standings, names: Sequence[str] | None) -> str | None:
    missed = standings.rank > 0
    for order in _sortings(standings.classes, names):
        gained = np.sum(missed & (standings.rival == order[standings.person]))
        lost = np.sum(~missed & (standings.person != order[standings.person]))
        usual = max(lost, missed.sum() / (standings.classes - 1))
        if gained >= _LEAST_PEOPLE and pdtrc(gained - 1, usual) < _FALSE_ALARMS / standings.classes:
            return (
                f"{gained} more people are named if the classes are sorted another way, as numbers or as text"
            )
    return None


def _sortings(classes: int, names: Sequence[str] | None) -> Iterator[np.ndarray]:
    """Each usual confusion of two orders, both ways round."""
    orders = [np.argsort(np.arange(first, first + classes).astype(str)) for first in (0, 1)]
    if names:
        orders += [
            np.lexsort([names, list(map(len, names))]),
            np.argsort([name.casefold() for name in names]),
        ]
    for order in orders:
        yield from (order, np.argsort(order))


def _swapped(standings: Standings) -> str | None:
    """In any order at all: people who surely match a row that nobody else claims, and their own not at all."""
    named = standings.rank == 0
    if named.sum() < _LEAST_PEOPLE or named.mean() < 0.05 + 1.5 / standings.classes:
        return None  # nothing shows what a true match is like
    sure = ~named & (standings.sureness > np.quantile(standings.sureness[named], 0.25) + 1e-3)
    far = standings.rank >= max(2, _NEAR * standings.classes)
    rows = np.setdiff1d(standings.rival[sure & far], [-1, *standings.person[named]])
    # A weak model is often sure and wrong, but then mostly has the right person near the top.
    usual = _TOLERATED + 1.5 * np.mean(sure & ~far)
    if len(rows) < _LEAST_PEOPLE or not _clearly_over(len(rows), len(named), usual):
        return None
    return f"{len(rows)} of {len(named)} people surely match somebody else's class, and their own not at all"


def _clearly_over(count: int, people: int, share: float) -> bool:
    return bool(rate_bounds(np.array(count), np.array(people))[0] > share)
