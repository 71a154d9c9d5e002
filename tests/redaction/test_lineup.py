from pathlib import Path

import numpy as np

from faceaudit.redaction.lineup import held_out
from faceaudit.redaction.photos import Photo, Spot
from tests.redaction.people import portrait


def photos(*groups):
    return [
        Photo(
            Path(f"{index}.png"),
            [Spot((0, 0, 9, 9), name) for name in names],
            (48, 48),
            kept=portrait(index, 0),
        )
        for index, names in enumerate(groups)
    ]


def test_whole_pictures_are_held_out_and_everyone_stays_a_candidate():
    given = photos("ab", "ab", "bc", "cd", "cd", "ad", "e")
    for seed in range(10):
        lineup = held_out(given, Path("g"), seed)
        assert lineup.probes and not set(lineup.probes) & set(lineup.gallery)
        assert list(lineup.index) == list("abcde")


def test_the_seed_decides_the_probes():
    given = photos(*np.repeat(list("abc"), 10))
    first, again, other = (held_out(given, Path("g"), seed).probes for seed in (0, 0, 1))
    assert first == again != other and len(first) == 6
