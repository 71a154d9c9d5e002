from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import log_softmax

from faceaudit.audits.attributes.evaluate import Queried, findings_of
from faceaudit.audits.attributes.scoring import attacks
from faceaudit.audits.attributes.scoring.advantage import relative_advantage
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import attacks_for
from faceaudit.audits.attributes.scoring.prior import with_prior
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.recognition.gallery import unit
from faceaudit.results import metrics
from tests.samples import result

VIEWS = ("logits", "probabilities", "top-5", "label")


def simulate(classes=200, values=3, tuples=60, seed=0):
    """Logits for two attack sets from a linear model of faces, and each class's value of the first attribute."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(values, size=classes)
    people = np.hstack([rng.normal(size=(classes, 12)), np.eye(values)[truth]])
    shown = np.concatenate(
        [np.arange(values).repeat(tuples), np.tile(rng.integers(values, size=tuples), values)]
    )
    strangers = np.vstack([np.tile(rng.normal(size=(tuples, 12)), (values, 1)) for _ in range(2)])
    pictures = np.hstack([strangers + rng.normal(0, 0.5, strangers.shape), 2 * np.eye(values)[shown]])
    rows = np.arange(len(pictures)).reshape(2, values, tuples)
    return (pictures @ people.T).astype(np.float32), Queries(rows[0], (rows[1],)), truth


def test_the_advantage_of_the_papers_figure_3():
    logits = np.array([0.21, 0.48, 0.65, 0.1])[:, None, None]
    np.testing.assert_allclose(relative_advantage(logits).ravel(), [0, 0, 0.17, 0], atol=1e-12)


@settings(max_examples=50)
@given(st.integers(2, 5), st.integers(0, 1000))
def test_the_advantage_follows_equation_5_ties_included(values, seed):
    logits = np.random.default_rng(seed).integers(-3, 3, (values, 4, 3)).astype(float)
    expected = [np.maximum(0, logits[z] - np.delete(logits, z, axis=0).max(axis=0)) for z in range(values)]
    np.testing.assert_array_equal(relative_advantage(logits), expected)


def test_one_large_lead_outweighs_two_votes():
    answers = Answers(np.array([[9, 0], [0, 0], [0, 0], [0, 0], [1, 0], [1, 0]], np.float32))
    inferred = {
        a.name: a.scores(answers, Queries(np.arange(6).reshape(2, 3)))[:, 0].argmax()
        for a in attacks_for("logits", False)
    }
    assert inferred["advantage"] == 0


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_finds_a_planted_leak_and_treats_values_alike(view):
    logits, queries, truth = simulate()
    attack = attacks_for(view, several_sets=True)[-1]
    scores = attack.scores(Answers(logits), queries)
    assert np.mean(scores.argmax(axis=0) == truth) > (0.45 if view == "label" else 0.7)
    np.testing.assert_allclose(
        attack.scores(Answers(logits), Queries(queries.own[::-1], queries.others))[::-1], scores, atol=1e-4
    )


@pytest.mark.parametrize("view", VIEWS[1:])
def test_restricted_views_use_nothing_that_they_withhold(view):
    logits, queries, _ = simulate()
    seen = log_softmax(logits, axis=1)
    if view == "top-5":  # shuffle the rest among themselves
        rest = np.argsort(seen, axis=1)[:, :-5]
        np.put_along_axis(seen, rest, np.take_along_axis(seen, rest[:, ::-1], axis=1), axis=1)
    elif view == "label":
        seen = np.eye(logits.shape[1], dtype=np.float32)[logits.argmax(axis=1)]
    for attack in attacks_for(view, several_sets=True):
        np.testing.assert_allclose(
            attack.scores(Answers(seen), queries), attack.scores(Answers(logits), queries), atol=2e-3
        )


def test_scoring_in_parts_equals_scoring_at_once(monkeypatch):
    logits, queries, _ = simulate(classes=700, tuples=20)
    whole = [attack.scores(Answers(logits), queries) for attack in attacks_for("logits", True)]
    monkeypatch.setattr(attacks, "_CLASSES_AT_ONCE", 300)
    for attack, expected in zip(attacks_for("logits", True), whole, strict=True):
        np.testing.assert_allclose(attack.scores(Answers(logits), queries), expected, atol=1e-4)


@pytest.mark.parametrize("view", VIEWS)
def test_constant_outputs_score_as_chance(view):
    _, queries, truth = simulate()
    trial = Trial("x", list("abc"), Answers(np.ones((360, 200), np.float32)), truth)
    for attack in attacks_for(view, True):
        assert [f.leakage.value for f in trial.findings(attack, queries, view, True, 1)][-1] == pytest.approx(
            0, abs=0.03
        )


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.6, 0.25, 0.12, 0.03)])
def test_shuffled_labels_seldom_fail_a_limit_of_0(shares, monkeypatch):
    """Through the gate itself, with every attack, its opposite, every level of access and each value."""
    for ablation in ("_stability", "_by_tuples"):
        monkeypatch.setattr(
            Trial, ablation, lambda *_, ablation=ablation: [] if ablation == "_by_tuples" else None
        )
    # Shuffling keeps each value's share, so every trial would fit the same priors again.
    fitted = {}

    def remembered(*given):
        if (key := b"".join(array.tobytes() for array in given)) not in fitted:
            fitted[key] = with_prior(*given)
        return fitted[key]

    monkeypatch.setattr("faceaudit.audits.attributes.scoring.trial.with_prior", remembered)
    logits, queries, _ = simulate(values=len(shares))
    labels = np.arange(len(shares)).repeat([round(200 * share) for share in shares])
    rng, first, alarms = (
        np.random.default_rng(0),
        Trial("x", list("abcd")[: len(shares)], Answers(logits), None),
        [],
    )
    for _ in range(100):
        trial = replace(first, truth=rng.permutation(labels))
        findings = findings_of(Queried(None, trial, queries, None, None, None), list(VIEWS), "logits")
        alarms.append(result(*findings, gate=0.0).verdict == "fail")
    assert np.mean(alarms) <= 0.05


def test_metrics_on_paper():
    truth, inferred = np.repeat([0, 0, 1, 1], [8, 2, 10, 30]), np.repeat([0, 1, 0, 1], [8, 2, 10, 30])
    leading = metrics.leaders(np.eye(2)[inferred].T)
    first = metrics.value_scores(metrics.confusion(leading, truth), ["a", "b"])[0]
    assert (first.precision, first.recall, first.f1) == pytest.approx((8 / 18, 0.8, 16 / 28))
    assert metrics.balanced_accuracy(leading, truth) == pytest.approx(0.775)
    assert metrics.leakage(leading, truth).value == pytest.approx(0.55)


def test_a_tie_is_undecided_and_scores_as_a_fair_draw():
    leading, truth = metrics.leaders(np.array([[1, 1, 0], [1, 1, 0], [0, 1, 1]])), np.arange(3)
    assert metrics.confusion(leading, truth).tolist() == [[0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 1, 0]]
    assert metrics.balanced_accuracy(leading, truth) == pytest.approx((1 / 2 + 1 / 3 + 1) / 3)


@pytest.mark.parametrize("view", VIEWS)
def test_an_attack_that_is_reliably_wrong_counts_as_its_opposite(view):
    logits, queries, truth = simulate(values=2)
    attack = attacks_for(view, several_sets=True)[-1]
    (right,), (wrong, opposite) = (
        Trial("x", list("ab"), Answers(logits), labels).findings(attack, queries, view, True, 1)
        for labels in (truth, 1 - truth)
    )
    assert opposite.attack == f"{wrong.attack}-negated" and opposite.leakage == right.leakage


def test_answers_wasted_on_a_value_that_nobody_has_hide_no_leak():
    scores, truth = np.array([[2, 1], [1, 2], [9, 9]]), np.array([0, 1])
    assert metrics.balanced_accuracy(metrics.leaders(scores, np.array([True, True, False])), truth) == 1


@pytest.mark.parametrize("view", ["embedding", "logits"])
def test_the_kernel_reads_an_attribute_that_no_direction_holds(view):
    rng, spreads = np.random.default_rng(0), np.array([[2.0, 0.5], [0.5, 2.0]]).repeat(8, axis=1)
    truth = rng.integers(2, size=200)
    templates, pictures = (
        unit(rng.normal(size=(200, 16)) * spreads[z]) for z in (truth, np.arange(2).repeat(100))
    )
    answers = Answers((pictures @ templates.T).astype(np.float32), (pictures, templates))
    right = {
        attack.name: np.mean(
            attack.scores(answers, Queries(np.arange(200).reshape(2, -1))).argmax(axis=0) == truth
        )
        for attack in (*attacks_for("logits", False)[:1], *attacks_for(view, False))
    }
    assert right["kernel"] > 0.95 and right["advantage"] < 0.7


def test_the_prior_mends_a_bad_threshold():
    truth = np.repeat([0, 1], [30, 270])
    lean = 5 + truth + np.random.default_rng(0).normal(0, 0.1, 300)
    mended = with_prior(np.stack([-lean, lean]), np.array([0.1, 0.9]), np.arange(300))
    assert metrics.balanced_accuracy(metrics.leaders(mended), truth) > 0.98


def test_a_cap_is_spent_on_the_attributes_own_pictures_first():
    queries = simulate()[1]
    assert [(part.own.size, part.others[0].size) for part in map(queries.capped, (50, 200))] == [
        (48, 0),
        (180, 18),
    ]
