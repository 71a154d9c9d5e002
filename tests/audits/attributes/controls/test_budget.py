"""Models of known strength: each class leans to its value, and each picture's logits show that through noise."""

from types import SimpleNamespace

import numpy as np
import pytest

from faceaudit.audits.attributes.controls.budget import queries_made
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import attacks_for
from faceaudit.audits.attributes.scoring.projection import projected
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.results.verdict import worst_case


def audited(signal, tuples, own=0.5, cap=None, view="logits", classes=200):
    """`own` is how far classes of one value differ in their leans, which sets where the leak levels off."""
    rng = np.random.default_rng(0)
    truth = np.arange(classes) % 2
    leans = signal * (2 * truth - 1 + own * rng.normal(size=classes))
    logits = np.array([-1, 1])[:, None, None] * leans + rng.normal(size=(2, tuples, classes))
    trial = Trial("a", ["x", "y"], Answers(logits.reshape(-1, classes).astype(np.float32)), truth)
    queries = Queries(np.arange(2 * tuples).reshape(2, -1))

    def plan(level):
        return [(attacks_for(level, False)[0], queries.capped(cap))]

    findings = [f for level in {"logits", view} for f in trial.findings(*plan(level)[0], level, True, 10)]
    control = queries_made(trial, queries, cap, view, None, findings, plan)
    leakage = worst_case([finding for finding in findings if finding.view == view])
    return SimpleNamespace(
        floor=control.floor, figures=control.figures, value=leakage.value, high=leakage.high
    )


@pytest.mark.parametrize(("signal", "tuples"), [(0.06, 100), (0.06, 30), (0.035, 300)])
def test_a_leak_that_is_still_growing_is_allowed_for_at_any_size(signal, tuples):
    few, many = audited(signal, tuples), audited(signal, 7 * tuples)
    assert few.high < many.value <= few.floor


@pytest.mark.parametrize(
    ("signal", "own"), [(0, 0), (0.5, 2), (0.01, 100)], ids=["none", "level", "unrelated"]
)
def test_no_leak_or_one_that_has_levelled_off_costs_next_to_nothing(signal, own):
    found = audited(signal, 100, own)
    assert (found.floor or found.high) < found.high + 0.02 < 0.6


def test_few_tuples_cannot_show_that_there_is_no_leak():
    found = audited(0, 12)
    assert found.floor > 1.5 * found.high


def test_a_cap_bounds_the_growth_and_a_spent_one_ends_it():
    free, capped, spent = (audited(0.06, 100, cap=cap) for cap in (None, 400, 200))
    assert spent.floor is None and capped.high + 0.05 < capped.floor < free.floor - 0.05


def test_labels_that_name_every_class_still_leak_more_with_more():
    few, many = (audited(0.15, tuples, view="label", classes=100) for tuples in (150, 1500))
    assert few.figures["classes_named"] > 0.8 and few.high < many.value <= few.floor


def test_a_baseline_on_the_same_tuples_is_not_held_to_unlimited_ones():
    found = audited(0.06, 100)
    assert found.figures["baseline_floor"] == pytest.approx(found.high) and found.floor > found.high + 0.2


def test_the_projection_is_spearmans_correction():
    one, two = 0.682689, 0.954500  # of a normal curve, within so many standard deviations
    assert projected(one, 0.5, 0.25, np.inf) == pytest.approx(two, abs=1e-5)
    assert projected(one, 0.5, 0, 4) == pytest.approx(two, abs=1e-5)
    assert projected(one, 0.5, 1, np.inf) == projected(one, 0.5, 0.1, 1) == pytest.approx(one)
