import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceaudit.results.intervals import balanced_leakage, clustered_leakage, mean_rate_bounds


@pytest.mark.parametrize("classes", [10, 30, 100, 1000])
@pytest.mark.parametrize("split", [(0.5, 0.5), (0.9, 0.1), (0.25,) * 4, (0.7, 0.1, 0.1, 0.1)])
@pytest.mark.parametrize("skill", ["chance", "lopsided", 0.9, 0.99, 1.0])
def test_coverage_is_at_least_94_percent(classes, split, skill):
    people = np.maximum(1, np.rint(classes * np.array(split))).astype(int)
    recalls = {"chance": np.full(len(split), 1 / len(split)), "lopsided": np.array(split)}.get(
        skill, np.full(len(split), skill)
    )
    hits, trials = np.unique(
        np.random.default_rng(0).binomial(people, recalls, (10_000, len(split))), axis=0, return_counts=True
    )
    _, low, high = mean_rate_bounds(hits, people)
    assert np.average((low <= recalls.mean()) & (recalls.mean() <= high), weights=trials) >= 0.94


def test_no_hits_in_ten_is_clopper_and_pearsons_bound():
    leakage = balanced_leakage(np.array([0]), np.array([10]), chance=0)
    assert (leakage.low, leakage.high) == (0, pytest.approx(1 - 0.025**0.1))


def test_more_photos_of_the_same_people_do_not_narrow_the_interval():
    hits, person = np.arange(20) % 2, np.arange(20)
    assert clustered_leakage(hits.repeat(50), person.repeat(50), 0.05) == clustered_leakage(
        hits, person, 0.05
    )


@given(st.lists(st.tuples(st.integers(0, 300), st.integers(0, 300)).filter(any), min_size=2, max_size=5))
def test_intervals_hold_their_value_and_widen_with_more_attacks(groups):
    hits, people = np.array([g[0] for g in groups]), np.array([sum(g) for g in groups])
    one, many = (balanced_leakage(hits, people, 1 / len(groups), attacks) for attacks in (1, 5))
    assert many.low <= one.low <= one.value <= one.high <= 1 + 1e-12
    assert one.low < one.high
