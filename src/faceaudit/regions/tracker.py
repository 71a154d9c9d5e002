"""From regions seen in single frames to tracks, which cover the frames between and a little beyond."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.optimize import linear_sum_assignment

from faceaudit.regions.region import FACE, Region, new_region
from faceaudit.regions.sampling import INTERVAL
from faceaudit.regions.track import EXTENSION, TOLERANCE, Track
from faceaudit.regions.video_search import Sightings

_GAP, _DOUBTFUL_GAP = 1.5, 0.5  # the longest that a track may go unseen, in seconds
_DOUBT = 0.2  # of a face's size, by which the least sure box is widened
_NOTABLE_GAP = 0.45  # seconds; the middle of a longer one gets a wider box
_SMOOTHING = 0.25  # seconds to each side
_SLACK = 0.04  # of a face's size, by which a steadied box may stray from what was seen
_HELD = 0.15  # and by which a face may reach past a track that still counts as holding it
_STRONG, _OFTEN, _OFTEN_SCORE = 0.5, 3, 0.22


def find_tracks(sightings: Sightings, end: float, threshold: float) -> list[Track]:
    """A face that scores under `threshold` is ignored, and a low one keeps more."""
    tracks: list[Track] = []
    strong = min(_STRONG, 4.2 * threshold)
    often = min(_OFTEN_SCORE, 2.5 * threshold)
    for kind, every in sightings.rows.items():
        least = threshold if kind == FACE else 0
        rows = every[every[:, 5] >= least]
        glimpses = sightings.glimpses.get(kind, every[:0])
        glimpses = glimpses[glimpses[:, 5] >= max(strong, least)]
        for first, last in zip([0.0, *sightings.cuts[:, 1]], [*sightings.cuts[:, 0], end], strict=True):
            earlier = len(tracks)
            for seen in _rejoined(_linked(_between(rows, first, last))):
                looks = np.where(np.isin(seen[:, 0], sightings.held), _OFTEN, 1)
                if seen[:, 5].max() >= strong or looks[seen[:, 5] >= often].sum() >= _OFTEN:
                    tracks.append(Track(_keyframes(kind, seen, first, last, len(tracks))))
            # Glimpses get tracks of their own. Linked to a neighbour's, they would pull it off its face.
            missed = _uncovered(_between(glimpses, first, last), tracks[earlier:])
            for part in _linked(missed):
                for seen in np.split(part, np.flatnonzero(np.diff(part[:, 0]) > 2 * INTERVAL) + 1):
                    span = max(first, seen[0, 0] - INTERVAL), min(last, seen[-1, 0] + INTERVAL)
                    tracks.append(Track(_keyframes(kind, seen, *span, len(tracks))))
    return tracks


def _between(rows: np.ndarray, first: float, last: float) -> np.ndarray:
    return rows[slice(*np.searchsorted(rows[:, 0], [first - TOLERANCE, last + TOLERANCE]))]


def _uncovered(rows: np.ndarray, tracks: Sequence[Track]) -> np.ndarray:
    """The sightings that no track holds."""
    covered = np.zeros(len(rows), bool)
    for track in tracks:
        during = slice(*np.searchsorted(rows[:, 0], track.times[[0, -1]] + (-TOLERANCE, TOLERANCE)))
        seen = rows[during]
        edges = np.transpose([key.box for key in track.keys])
        boxes = np.column_stack([np.interp(seen[:, 0], track.times, edge) for edge in edges])
        beyond = ((seen[:, 1:5] - boxes) * (-1, -1, 1, 1)).max(axis=1)
        covered[during] |= beyond <= _HELD * _sizes(seen)
    return rows[~covered]


class _Growing:
    def __init__(self, row: np.ndarray) -> None:
        self.rows = [row]
        self.velocity = np.zeros(2)
        self.patience = _GAP if row[5] >= _STRONG else _DOUBTFUL_GAP

    def add(self, row: np.ndarray) -> None:
        earlier = self.rows[-min(2, len(self.rows))]
        self.velocity = (_centres(row) - _centres(earlier)) / (row[0] - earlier[0])
        self.patience = max(self.patience, _GAP * (row[5] >= _STRONG))
        self.rows.append(row)


def _linked(rows: np.ndarray) -> list[np.ndarray]:
    """Forwards in time. The surer faces choose their tracks first."""
    alive: list[_Growing] = []
    done = []
    for now in np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1) if len(rows) else ():
        done += [np.array(one.rows) for one in alive if now[0, 0] - one.rows[-1][0] > one.patience]
        alive = [one for one in alive if now[0, 0] - one.rows[-1][0] <= one.patience]
        for group in (now[now[:, 5] >= _STRONG], now[now[:, 5] < _STRONG]):
            waiting = [one for one in alive if one.rows[-1][0] < now[0, 0]]
            taken = set()
            if waiting and len(group):
                ends = np.array([one.rows[-1] for one in waiting])
                velocities = np.array([one.velocity for one in waiting])
                for track, face in _matches(_misfits(ends, velocities, group)):
                    waiting[track].add(group[face])
                    taken.add(face)
            alive += [_Growing(row) for index, row in enumerate(group) if index not in taken]
    return [*done, *(np.array(one.rows) for one in alive)]


def _rejoined(parts: list[np.ndarray]) -> list[np.ndarray]:
    """Backwards in time: a part whose motion, run back, meets the end of an earlier one continues that."""
    parts = sorted(parts, key=lambda part: part[-1, 0])
    ends = np.reshape([part[-1] for part in parts], (-1, 6))
    joined = dict(enumerate(parts))
    free = np.ones(len(parts), bool)
    for index, part in enumerate(parts):
        near = np.arange(*np.searchsorted(ends[:, 0], [part[0, 0] - _GAP, part[0, 0] - TOLERANCE]))
        if len(near := near[free[near]]) and len(part) > 1 and part[:, 5].max() >= _STRONG:
            misfits = _misfits(part[:1], _velocity(part[:4])[None], ends[near])[0]
            if misfits.min() < 1:
                free[earlier := near[misfits.argmin()]] = False
                joined[index] = np.concatenate([joined.pop(earlier), part])
    return list(joined.values())


def _misfits(ends: np.ndarray, velocities: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Shape (ends, faces). Under 1, a face may continue a track: where it was going, or where it stopped."""
    elapsed = faces[:, 0] - ends[:, :1]
    offsets = _centres(faces) - _centres(ends)[:, None]
    moving = np.linalg.norm(offsets - velocities[:, None] * elapsed[..., None], axis=2)
    sizes, others = _sizes(ends)[:, None], _sizes(faces)
    distance = np.minimum(moving, np.linalg.norm(offsets, axis=2) + 0.1 * sizes) / np.minimum(sizes, others)
    return np.maximum(
        distance / (0.7 + 0.4 * np.abs(elapsed)), np.abs(np.log(others / sizes)) / 0.55
    ) + 0.1 * np.abs(elapsed)


def _matches(misfits: np.ndarray) -> list[tuple[int, int]]:
    pairs = zip(*linear_sum_assignment(np.minimum(misfits, 1)), strict=True)
    return [(int(row), int(column)) for row, column in pairs if misfits[row, column] < 1]


def _keyframes(kind: str, seen: np.ndarray, first: float, last: float, number: int) -> list[Region]:
    """The extensions and the middles of gaps have no score."""
    # The less sure the detector is of a face, the less sure it is of its edges.
    seen = seen + np.outer(_DOUBT * _sizes(seen) * (1 - seen[:, 5] / _STRONG).clip(0), [0, -1, -1, 1, 1, 0])
    steady = _steadied(seen)
    keys = [(row[0], row[1:5], row[5]) for row in steady[_corners(steady)]]
    for before, after in (
        (steady[i], steady[i + 1]) for i in np.flatnonzero(np.diff(steady[:, 0]) > _NOTABLE_GAP)
    ):
        middle = (before + after) / 2
        doubt = 0.1 * _sizes(before) + 0.15 * np.abs(_centres(after) - _centres(before))
        keys.append((middle[0], middle[1:5] + np.concatenate([-doubt, doubt]), None))
    for end, near, seconds in (
        (steady[0], seen[:4], max(first, seen[0, 0] - EXTENSION)),
        (steady[-1], seen[-4:], min(last, seen[-1, 0] + EXTENSION)),
    ):
        if abs(seconds - end[0]) > TOLERANCE:  # the face may have stopped, or gone on
            moved = end[1:5] + np.tile(_velocity(near) * (seconds - end[0]), 2)
            keys.append(
                (
                    seconds,
                    np.concatenate([np.minimum(moved, end[1:5])[:2], np.maximum(moved, end[1:5])[2:]]),
                    None,
                )
            )
    return [
        replace(
            new_region(
                kind, (math.floor(x1), math.floor(y1), math.ceil(max(x2, x1 + 2)), math.ceil(max(y2, y1 + 2)))
            ),
            score=None if score is None else round(float(score), 2),
            track=number,
            seconds=round(float(seconds), 3),
        )
        for seconds, (x1, y1, x2, y2), score in sorted(keys, key=lambda key: key[0])
    ]


def _steadied(seen: np.ndarray) -> np.ndarray:
    """Each box is the weighted mean of those around it, widened to hold what was seen."""
    sums = np.zeros((len(seen), 4))
    weights = np.zeros(len(seen))
    index = np.arange(len(seen))
    for step in range(3):
        before = np.maximum(index - step, 0)
        after = np.minimum(index + step, len(seen) - 1)
        # Only pairs on both sides count, or a moving face would be dragged back at its ends.
        even = (after - before == 2 * step) & (seen[after, 0] - seen[before, 0] <= 2 * _SMOOTHING + TOLERANCE)
        weight = even * np.minimum(seen[before, 5], seen[after, 5])
        sums += weight[:, None] * (seen[before, 1:5] + seen[after, 1:5]) / 2
        weights += weight
    mean = sums / weights[:, None]
    slack = _SLACK * _sizes(seen)[:, None]
    low = np.minimum(mean[:, :2], seen[:, 1:3] + slack)
    high = np.maximum(mean[:, 2:], seen[:, 3:5] - slack)
    return np.column_stack([seen[:, 0], low, high, seen[:, 5]])


def _corners(rows: np.ndarray) -> np.ndarray:
    """The rows from which the others follow within the slack (Douglas and Peucker), the best, and gaps' ends."""
    gaps = np.flatnonzero(np.diff(rows[:, 0]) > _NOTABLE_GAP)
    kept = {0, len(rows) - 1, int(rows[:, 5].argmax()), *gaps, *(gaps + 1)}
    spans = list(pairwise(sorted(kept)))
    while spans:
        first, last = spans.pop()
        part = rows[first : last + 1]
        line = part[0, 1:5] + np.outer(
            (part[:, 0] - part[0, 0]) / (part[-1, 0] - part[0, 0]), part[-1, 1:5] - part[0, 1:5]
        )
        if (strays := np.abs(part[:, 1:5] - line).max(axis=1) / _sizes(part)).max() > _SLACK:
            kept.add(worst := first + int(strays.argmax()))
            spans += [(first, worst), (worst, last)]
    return np.array(sorted(kept))


def _velocity(rows: np.ndarray) -> np.ndarray:
    return (_centres(rows[-1]) - _centres(rows[0])) / max(rows[-1, 0] - rows[0, 0], 1e-9)


def _centres(rows: np.ndarray) -> np.ndarray:
    return (rows[..., 1:3] + rows[..., 3:5]) / 2


def _sizes(rows: np.ndarray) -> np.ndarray:
    """A long line of text goes by its height, or the next line would pass for the same."""
    sides = rows[..., 3:5] - rows[..., 1:3]
    return np.minimum(sides.mean(axis=-1), 1.5 * sides.min(axis=-1)).clip(1)
