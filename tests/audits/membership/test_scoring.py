"""The attacks on made-up scores, whose true leakage is known."""

from statistics import NormalDist

import numpy as np
import pytest

from faceaudit.audits.membership.attacks import Experiment
from faceaudit.audits.membership.features import Answers, as_seen
from faceaudit.audits.membership.photos import FRESH, TRAINED, Photos
from faceaudit.audits.membership.scoring import Trials, cross_fitted
from faceaudit.results.access import read_access


def trials(members, strangers, each=1, pooled=1):
    person = np.arange(members + strangers).repeat(each)
    return Trials.of(np.arange(len(person)), person, person < members, pooled)


@pytest.mark.parametrize("shift", [1.5, -1.5])
def test_a_shift_of_either_sign_is_found_at_the_stated_rates(shift):
    asked = trials(3000, 12000)
    scores = np.random.default_rng(0).normal(size=15000) + shift * asked.member
    calls, normal = cross_fitted(scores[:, None], asked, 0), NormalDist()
    assert calls.leakage().value == pytest.approx(2 * normal.cdf(0.75) - 1, abs=0.025)
    assert calls.auc() == pytest.approx(normal.cdf(1.5 / 2**0.5), abs=0.01)
    for found in calls.found():
        assert found.false_positives == pytest.approx(found.rate, rel=0.2)
        assert found.share.value == pytest.approx(normal.cdf(1.5 + normal.inv_cdf(found.rate)), abs=0.04)


@pytest.mark.parametrize(("strangers", "least"), [(111, 0.03), (112, 0.01), (1111, 0.003), (1112, 0.001)])
def test_no_rate_is_extrapolated(strangers, least):
    asked = trials(20, strangers, each=2)
    calls = cross_fitted(np.arange(len(asked.person), dtype=float)[:, None], asked, 0)
    assert min(calls.above) == least


def test_a_model_that_knows_nobody_shows_no_leak_although_each_persons_photos_are_alike():
    lows, groups = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        scores = (
            rng.normal(size=(260, 40)).repeat(2, 0) + rng.normal(size=40) + rng.normal(0, 0.3, (2, 520, 40))
        )
        asked = [("person", trials(60, 200, 2, pooled)) for pooled in (1, 2)]
        for finding in Experiment(asked, None, {}, 2, "logits", seed).findings(Answers.of(scores), "logits"):
            lows.append(finding.leakage.low)
            groups += [group.leakage.low for group in finding.detail.exposed]
    assert max(lows) < 0
    assert max(groups) == 0


def test_a_small_exposed_group_is_not_averaged_away():
    asked = trials(400, 400)
    rare = np.arange(400) < 30
    scores = np.random.default_rng(0).normal(size=(800, 20))
    scores[:30, 0] += 9
    experiment = Experiment([("person", asked)], None, {"rare": rare, "rest": ~rare}, 1, "logits", 0)
    finding = next(experiment.findings(Answers.of([scores]), "logits"))
    groups = dict(finding.detail.groups())
    assert finding.leakage.high < 0.25 < 0.5 < groups["rare"].low
    assert groups["rest"].high < 0.1


def test_embeddings_give_members_away_by_lying_close_together():
    rng = np.random.default_rng(0)
    noise = np.where(np.arange(600) < 300, 0.6, 1.0)[:, None] * rng.normal(size=(600, 64))
    rows = rng.normal(size=(200, 64)).repeat(3, 0) + noise
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    asked = [("person", trials(100, 100, 3, pooled)) for pooled in (1, 3)]
    one, several = Experiment(asked, None, {}, 1, "embedding", 0).findings(Answers.of([rows]), "embedding")
    assert one.leakage.low < 0 < 0.7 < several.leakage.low


def test_each_level_of_access_hides_what_it_should():
    logits = np.array([[3.0, 1.0, 0.0, 2.0], [0.0, 0.0, 5.0, 1.0]], np.float32)

    def seen(level, rows=logits, accepted=None):
        return as_seen(rows, read_access(level), accepted)

    np.testing.assert_allclose(seen("probabilities"), seen("probabilities", logits + 7), atol=1e-5)
    assert (seen("top-2") > seen("top-2").min()).tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]
    assert seen("label").tolist() == [[1, 0, 0, 0], [0, 0, 1, 0]]
    assert seen("match:0.9", accepted=np.array([False, True])).tolist() == [[0, 0, 0, 0], [0, 0, 1, 0]]


def test_a_photo_is_not_given_away_by_the_mistakes_on_its_persons_other_photos():
    """Every training photo is named rightly, and half of the fresh ones. So no right answer is safe to accuse."""
    person = np.concatenate([np.arange(200).repeat(4), np.arange(200)])
    photos = Photos([], person, np.repeat([TRAINED, FRESH], [800, 200]))
    named = np.where(np.arange(1000) < 900, person, np.random.default_rng(0).integers(200, size=1000))
    experiment = Experiment([("photo", photos.of_training())], np.arange(200), {}, 1, "label", 0)
    [finding] = experiment.findings(Answers.of([np.eye(200)[named]]), "label")
    assert finding.leakage.value == pytest.approx(0.5, abs=0.05)
    assert finding.detail.at(0.01).share.value < 0.05
