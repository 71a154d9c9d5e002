from itertools import combinations

import numpy as np
import pytest

from faceaudit.recognition.ranks import Ranks


def test_ties_are_a_fair_draw_wherever_the_true_person_stands():
    ranks = Ranks.of(np.array([[1, 1, 1, 0], [1, 1, 1, 0], [0.5, 0.9, 0.2, 0.5]]), np.array([0, 2, 3]))
    assert ranks.hits() == pytest.approx([1 / 3, 1 / 3, 0])
    assert ranks.hits(2) == pytest.approx([2 / 3, 2 / 3, 1 / 2])
    assert ranks.margin == pytest.approx([0, 0, -0.4])


@pytest.mark.parametrize("candidates", [2, 3, 5, 7])
def test_fewer_candidates_agree_with_trying_every_subset(candidates):
    scores = np.random.default_rng(0).integers(0, 4, (30, 7)).astype(float)
    subsets = [scores[:, [0, *others]] for others in combinations(range(1, 7), candidates - 1)]
    expected = np.mean([Ranks.of(subset, np.zeros(30, int)).accuracy for subset in subsets])
    assert Ranks.of(scores, np.zeros(30, int)).among(candidates) == pytest.approx(expected)


def test_scores_that_are_not_numbers_stop_the_audit():
    with pytest.raises(FloatingPointError):
        Ranks.of(np.array([[np.nan, 0.0]]), np.array([0]))
