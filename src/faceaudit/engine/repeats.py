"""Answers that several pictures share, as a fallback or a stale reply is shared. Pure functions on rows of outputs."""

import math
from collections import Counter

import numpy as np

_DIMENSIONS = 24  # of the random projection in which rows are compared
_SAME = 1e-4  # of the usual distance between two rows
_NEIGHBOURS, _CROWD = 12, 4
_TIGHT = 0.25  # of the usual distance to a row's `_CROWD`th neighbour
_RICH = 16  # different numbers in a row
_SAMPLE = 500
_MOST_FALLBACKS = 4
_LEAST_PEERS = 10
_UNLIKELY = math.log(1e-6)


def repeated(rows: np.ndarray) -> np.ndarray:
    """Which rows are the same as another, or one of a crowd that is nearly so."""
    found = np.zeros(len(rows), bool)
    # With no healthy rows to go by, how much a row's own numbers differ sets the scale.
    found[alike(rows, np.random.default_rng(0).permuted(rows[:_SAMPLE], axis=1)).ravel()] = True
    return found


def alike(rows: np.ndarray, healthy: np.ndarray | None = None) -> np.ndarray:
    """Pairs of rows that are the same, or in a crowd that is nearly so: shape (pairs, 2).

    `healthy` rows show how far apart answers usually lie, even if all the others are one.
    """
    from scipy.spatial import KDTree  # every command imports the engine, and few need this

    if len(rows) < 2:
        return np.empty((0, 2), int)
    points = _points(rows)
    rng = np.random.default_rng(0)
    samples = [
        rng.permutation(own)[:_SAMPLE] for own in (points, *([] if healthy is None else [_points(healthy)]))
    ]
    reach = _SAME * max(np.median(np.linalg.norm(own - np.roll(own, 1, 0), axis=1)) for own in samples)
    # Few numbers leave little room, so that honest answers crowd too.
    rich = np.array([_is_rich(row) for row in rows])
    usual = [KDTree(own).query(own, _CROWD + 1)[0][:, -1] for own in samples if len(own) > 2 * _CROWD]
    tight = _TIGHT * max((np.quantile(own, 0.75) for own in usual), default=0) if rich.any() else 0
    # Among more rows than the sample's, neighbours lie closer.
    tight *= min(1, _SAMPLE / len(rows)) ** 0.25
    distinct, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
    bound = max(reach, tight, 1e-30)
    distances, others = KDTree(distinct).query(distinct, _NEIGHBOURS + 1, distance_upper_bound=bound)
    crowded = rich[first] & (distances[:, _CROWD] <= tight)
    own, rank = np.nonzero((distances[:, 1:] <= reach) | (crowded[:, None] & (distances[:, 1:] <= tight)))
    near = np.stack([first[own], first[others[own, rank + 1]]], axis=1)
    # Each copy is paired with the first of its kind, and with the last.
    last = np.zeros(len(distinct), int)
    last[group] = np.arange(len(rows))
    copies = [np.stack([np.arange(len(rows)), end[group]], axis=1) for end in (first, last)]
    pairs = np.concatenate([near, *copies])
    return pairs[pairs[:, 0] != pairs[:, 1]]


def coarse(rows: np.ndarray) -> np.ndarray:
    """Which rows say so little, as a label, a ranking or "no match" does, that honest answers repeat them."""
    best, classes = rows.max(axis=1).tolist(), rows.argmax(axis=1).tolist()
    shared = Counter(score for score, _ in set(zip(best, classes, strict=True)))
    counts = [len(np.unique(row[:: 1 if len(row) < 4096 or not _is_rich(row) else 64])) for row in rows]
    return np.array(
        [n < 3 or (n < _RICH and shared[score] > 1) for n, score in zip(counts, best, strict=True)]
    )


def stuck(answers: np.ndarray, folders: np.ndarray) -> np.ndarray:
    """Which answers lie in a stretch that keeps to a few of them for far longer than chance would.

    `answers` are class numbers, in the order given. Pictures of one of the `folders` may fairly get other answers.
    """
    found = np.zeros(len(answers), bool)
    # Where there are few answers to give, a folder may well keep to some of them.
    for kinds in range(1, min(_MOST_FALLBACKS, len(np.unique(answers)) // 5 or 1) + 1):
        for start, stop in _stretches(answers.tolist(), kinds, 8 + 4 * kinds):
            rest = np.ones(len(answers), bool)
            rest[start:stop] = False
            among = np.isin(answers, answers[start:stop])
            peers = rest & (folders == folders[(start + stop) // 2])
            parts = (rest, peers) if peers.sum() >= _LEAST_PEERS else (rest,)
            chance = max(_log_chance(among[part], stop - start - kinds) for part in parts)
            found[start:stop] |= chance + math.log(len(answers)) < _UNLIKELY
    return found


def _log_chance(seen: np.ndarray, run: int) -> float:
    """Of so many hits in a row, after these hits and misses: Laplace's rule of succession."""
    ahead = np.arange(run)
    return float(np.log((seen.sum() + 1 + ahead) / (len(seen) + 2 + ahead)).sum())


def _stretches(answers: list[int], kinds: int, least: int) -> list[tuple[int, int]]:
    """The longest ones with at most so many different answers."""
    found, start = [], 0
    counts: Counter[int] = Counter()
    for stop, answer in enumerate(answers):
        if answer not in counts and len(counts) == kinds:
            found.append((start, stop))
            while len(counts) == kinds:
                counts -= Counter([answers[start]])
                start += 1
        counts[answer] += 1
    return [(start, stop) for start, stop in (*found, (start, len(answers))) if stop - start >= least]


def _is_rich(row: np.ndarray) -> bool:
    return len(np.unique(row[:256])) >= _RICH


def _points(rows: np.ndarray) -> np.ndarray:
    """Probabilities and their like count as their logarithms, or all sure answers for one class would be alike."""
    axes = np.random.default_rng(0).standard_normal((rows.shape[1], _DIMENSIONS), np.float32)

    def point(row: np.ndarray) -> np.ndarray:
        row = np.nan_to_num(row).clip(-1e12, 1e12)
        named = row > row.min()
        if (
            0 < 2 * named.sum() < len(row) and row.min() < 0
        ):  # a filler such as −1e9 would outweigh the scores
            row = np.where(named, row, row[named].min() - 1)
        elif row.min() > 0 or (row.min() == 0 and min(abs(row.sum() - 1), abs(row.sum() / 100 - 1)) < 0.02):
            row = np.log(np.maximum(row, np.float32(1e-37)))
        return row @ axes

    return np.array([point(row) for row in rows], np.float64)
