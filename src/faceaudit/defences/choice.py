"""The settings that a repair can take, and the choice among them."""

import math
from collections.abc import Sequence

from scipy.special import ndtri

from faceaudit.results.findings import Setting

_SIXTY_FOURTHS = (64, 48, 40, 32, 28, 24, 20, 18, 16, 12, 8)  # of the projection's width
_CONTRASTS = (0.0, 0.3, 0.5, 0.7, 0.9)
_NOISE = 0.04  # in leakage: a gain under it is not worth recognition
# With no limit to aim at, rank-1 may fall by this much, and by this share of the model's errors on top.
_RANK1_LOST, _OF_ERRORS = 0.0075, 0.1


def candidates(width: int, classifies: bool) -> list[tuple[int, float]]:
    """Dimensions and contrast, the mildest first. With fewer dimensions, a classifier leaks more."""
    if classifies:
        return [(width, contrast) for contrast in _CONTRASTS]
    return list(dict.fromkeys((max(2, round(width * share / 64)), 0.0) for share in _SIXTY_FOURTHS))


def choose(tried: Sequence[Setting], limit: float | None, rank1: float) -> int:
    """The index of the mildest setting that should pass, or else come nearest. `rank1` is the model's own."""
    affordable = [one for one in tried if one.affordable]
    if limit is None:
        least_rank1 = rank1 - _RANK1_LOST - _OF_ERRORS * (1 - rank1)
        cheap = [one for one in affordable if one.rank1 >= least_rank1] or affordable[:1]
        best = [one for one in cheap if one.leakage <= min(other.leakage for other in cheap) + _NOISE]
    else:
        best = [one for one in affordable if one.passes(limit)] or sorted(
            affordable, key=lambda one: one.leakage
        )
    return tried.index(best[0]) if best else 0


def strangers_needed(photos: int, leakage: float, allowed: float) -> int | None:
    """How many photos of a value would leave only the `allowed` leakage, where so many `photos` leave `leakage`.

    What is left is the error in that value's covariance, which falls with the root of their number.
    """
    if not 0 < allowed < leakage:
        return None
    times = (ndtri((1 + min(leakage, 0.99)) / 2) / ndtri((1 + allowed) / 2)) ** 2
    return 100 * math.ceil(photos * times / 100)
