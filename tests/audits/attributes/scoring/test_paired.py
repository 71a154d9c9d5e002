import numpy as np
import pytest
from scipy.special import ndtri

from faceaudit.audits.attributes.scoring.paired import margins, paired_rise


def failures(before, after, correlation, shares=(0.5, 0.5)):
    """How often 300 people show a rise, when their margins under the two models correlate so much."""
    rng, failed = np.random.default_rng(0), []
    for _ in range(1000):
        truth, (shared, *own) = rng.choice(2, 300, p=shares), rng.normal(size=(3, 300))
        old, new = (
            ndtri((1 + leakage) / 2) + correlation**0.5 * shared + (1 - correlation) ** 0.5 * noise
            for leakage, noise in zip((before, after), own, strict=True)
        )
        failed.append(paired_rise(new, old, truth).low > 0)
    return np.mean(failed)


@pytest.mark.parametrize("before", [0.3, 0.6, 0.8])
def test_a_rise_of_a_tenth_is_caught(before):
    assert failures(before, before + 0.1, 0.8) >= 0.8


@pytest.mark.parametrize(
    ("correlation", "shares"), [(0, (0.5, 0.5)), (0.8, (0.5, 0.5)), (0.8, (0.95, 0.05)), (1, (0.5, 0.5))]
)
def test_an_unchanged_model_seldom_fails(correlation, shares):
    assert failures(0.6, 0.6, correlation, shares) <= 0.05


def test_a_margin_is_the_lead_over_the_best_value_that_someone_has():
    assert margins(np.array([[3.0, 1], [1, 0], [9, 9]]), np.array([0, 1])).tolist() == [2, -1]
