"""Adding a table's boxes to those that a file has already."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from faceaudit.regions.geometry import overlap
from faceaudit.regions.region import Region

type Keyframes = Sequence[Region]  # of one track; a picture's box is by itself

_SAME_FACE, _SURELY_SAME = 0.5, 0.7  # overlaps; the second is asked of a box that uncovers


def with_added(present: Iterable[Keyframes], added: Iterable[Keyframes]) -> list[list[Region]]:
    """Two boxes on one face become one, so that k-same counts it once, and a table given twice adds nothing."""
    tracks = [list(keys) for keys in present]
    free = _by_moment(key for keys in tracks for key in keys)
    merged: dict[Region, Region] = {}
    for keys in added:
        twins = {twin: key for key in keys if (twin := _twin(key, free[_moment(key)]))}
        if len(twins) == len(keys) and (len(keys) == 1 or _is_known_track(twins, tracks)):
            for twin, key in twins.items():
                merged[twin] = _joined(twin, key)
                free[_moment(key)].remove(twin)
        else:
            tracks.append(list(keys))
    return [[merged.get(key, key) for key in keys] for keys in tracks]


def left_out(earlier: Iterable[Region], now: Iterable[Region]) -> list[Region]:
    """Those with no box at or near their place any more."""
    rest = _by_moment(now)
    return [one for one in earlier if all(overlap(one.box, other.box) < 0.2 for other in rest[_moment(one)])]


def _moment(region: Region) -> tuple[str, float | None]:
    return region.kind, None if region.seconds is None else round(region.seconds, 3)


def _by_moment(regions: Iterable[Region]) -> defaultdict[object, list[Region]]:
    grouped = defaultdict[object, list[Region]](list)
    for region in regions:
        grouped[_moment(region)].append(region)
    return grouped


def _twin(key: Region, others: Iterable[Region]) -> Region | None:
    best = max(others, key=lambda one: overlap(key.box, one.box), default=None)
    return best if best and overlap(key.box, best.box) >= (_SURELY_SAME if key.kept else _SAME_FACE) else None


def _is_known_track(twins: dict[Region, Region], tracks: Iterable[Keyframes]) -> bool:
    """One that covers must have the very keyframes of another, or it may run elsewhere between them."""
    return all(key.kept for key in twins.values()) or any(list(keys) == list(twins) for keys in tracks)


def _joined(twin: Region, key: Region) -> Region:
    twin = replace(twin, person=key.person or twin.person)
    if key.kept:
        return replace(twin, keep=key.keep)
    (a, b, c, d), (e, f, g, h) = twin.box, key.box
    return replace(
        twin,
        box=(min(a, e), min(b, f), max(c, g), max(d, h)),
        keep=key.keep or ("no" if twin.keep else ""),
        score=key.score if twin.doubtful and not key.doubtful else twin.score,
    )
