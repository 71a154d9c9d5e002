from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification.split import held_out
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import Face
from tests.people import portrait


def photos(*groups):
    return [
        Frame(
            Path(f"{index}.png"),
            [Face((0, 0, 9, 9), name) for name in names],
            (48, 48),
            kept=portrait(index, 0),
        )
        for index, names in enumerate(groups)
    ]


def test_whole_pictures_are_held_out_and_everyone_stays_a_candidate():
    given = photos("ab", "ab", "bc", "cd", "cd", "ad", "e")
    for seed in range(10):
        split = held_out(given, Path("g"), seed)
        assert split.probes and not set(split.probes) & set(split.gallery)
        assert list(split.index) == list("abcde")


def test_the_seed_decides_the_probes():
    given = photos(*np.repeat(list("abc"), 10))
    first, again, other = (held_out(given, Path("g"), seed).probes for seed in (0, 0, 1))
    assert first == again != other and len(first) == 6
