import pytest

from faceaudit.defences.choice import choose, strangers_needed
from faceaudit.results.findings import Setting

TRIED = [
    Setting(dimensions=size, leakage=leak, lowest_limit=leak + 0.1, rank1=rank1, affordable=rank1 > 0.94)
    for size, leak, rank1 in [
        (128, 0.6, 0.99),
        (96, 0.4, 0.988),
        (64, 0.38, 0.985),
        (32, 0.2, 0.95),
        (16, 0.1, 0.8),
    ]
]


@pytest.mark.parametrize(
    ("limit", "dimensions"), [(0.8, 128), (0.55, 96), (0.35, 32), (0.25, 32), (None, 96)]
)
def test_the_mildest_setting_that_should_pass_and_never_one_that_costs_too_much(limit, dimensions):
    assert TRIED[choose(TRIED, limit, 0.99)].dimensions == dimensions


def test_half_the_leak_takes_four_times_the_strangers_and_no_number_gives_none():
    assert 2000 <= strangers_needed(500, 0.2, 0.1) <= 2100
    assert strangers_needed(500, 0.2, -0.1) is strangers_needed(500, 0.1, 0.2) is None
