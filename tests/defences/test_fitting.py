from functools import partial

import numpy as np
import pytest

from faceaudit.audits.attributes.evaluate import Queried, findings_of
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.kernel import read_at
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.defences.accuracy import recognition
from faceaudit.defences.fitting import Fit, projection
from faceaudit.defences.head import contrasted
from faceaudit.defences.linking import linked
from faceaudit.models.transport import applied
from faceaudit.recognition.gallery import unit
from tests.samples import result


def sample(count, seed):
    """Embeddings whose value shows in their mean and, as in margin-trained ones, in which directions they vary."""
    rng, values = np.random.default_rng(seed), np.arange(2).repeat(count // 2)
    spreads = np.array([[1.0, 0.35], [0.35, 1.0]]).repeat(16, axis=1)
    return (rng.normal(size=(count, 32)) * spreads[values] + np.outer(values - 0.5, np.full(32, 0.2))), values


def kernel_leakage(change):
    (attack, _), (people, truth) = sample(400, 1), sample(1000, 2)
    inferred = read_at(unit(change(attack)).reshape(2, 200, -1), unit(change(people))).argmax(axis=0)
    return abs(2 * np.mean(inferred == truth) - 1)


@pytest.mark.parametrize("exact", [False, True])
def test_withheld_people_no_longer_show_their_value_and_are_still_recognised(exact):
    rows, values = sample(4000, 0)
    change = partial(applied, Fit(projection(rows, 32), rows, [values], exact).transport(16))
    assert kernel_leakage(unit) > 0.95 and kernel_leakage(change) < 0.15
    people = sample(200, 3)[0]
    again = people + np.random.default_rng(0).normal(0, 0.2, people.shape)
    assert recognition(change(again) @ change(people).T, np.arange(200), {})[0].rank1 > 0.97


def test_a_linear_erasure_fails_a_limit_of_a_half():
    rows, values = sample(4000, 0)
    gap = rows[values == 1].mean(axis=0) - rows[values == 0].mean(axis=0)
    reader = np.linalg.solve(np.cov(rows.T), gap)
    (attack, _), (people, truth) = sample(400, 1), sample(300, 2)
    attack, people = (
        unit(x - np.outer(x @ reader, gap) / (reader @ gap)).astype(np.float32) for x in (attack, people)
    )
    trial = Trial("x", ["a", "b"], Answers(attack @ people.T), truth)
    findings = findings_of(
        Queried(None, trial, Queries(np.arange(400).reshape(2, -1)), None, None, None), ["logits"], "logits"
    )
    assert abs(findings[0].leakage.value) < 0.3 and findings[0].attack == "advantage"
    assert result(*findings, gate=0.5).verdict == "fail"


def test_accepts_on_paper():
    scores = np.random.default_rng(0).uniform(0, 0.5, (100, 100))
    np.fill_diagonal(scores, np.repeat([0.9, 0.2], [80, 20]))
    everyone, last = recognition(scores, np.arange(100), {"last": np.arange(100) >= 60})
    assert (everyone.rank1, everyone.accepts, last.accepts[0]) == (0.8, [0.8, None], 0.5)


def test_a_head_is_turned_from_the_strangers_who_resemble_each_class():
    rng = np.random.default_rng(0)
    templates, shared = unit(rng.normal(size=(2, 40, 64)))
    fitted, fresh = (
        unit(np.tile(templates + shared, (5, 1)) + rng.normal(0, 0.1, (200, 64))) for _ in range(2)
    )
    head = contrasted(templates, fitted, 0.7)
    assert ((fresh[:40] * head).sum(axis=1) < (fresh[:40] * templates).sum(axis=1) - 0.1).all()
    assert ((templates @ head.T).argmax(axis=1) == np.arange(40)).all()


def test_templates_are_linked_only_if_one_follows_from_the_other():
    rng = np.random.default_rng(0)
    (queried, _), (old, _), turn = sample(400, 1), sample(200, 2), rng.normal(size=(32, 16))
    pairs, old = (queried, queried @ turn), unit(old)
    assert linked(pairs, (old, unit(old @ turn))) > 0.95
    assert linked(pairs, (old, unit(rng.normal(size=(200, 16))))) < 0.05
