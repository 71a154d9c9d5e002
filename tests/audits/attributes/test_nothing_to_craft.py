"""`infer` from the people's own photos, from labelled strangers, and with the weights."""

import numpy as np
import pytest

import faceaudit
from faceaudit.attack_sets.class_labels import labelled_attributes
from faceaudit.audits.attributes import settling
from faceaudit.audits.attributes.own_photos import Folded
from faceaudit.audits.attributes.scoring.answers import Answers
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.results.verdict import assess, worst_case
from tests.advice import follow
from tests.people import best
from tests.village import STATED, Fisherfaces


@pytest.fixture(scope="module")
def audit(village):
    given = {"model": Fisherfaces(village), "labels": village / "labels.csv", "verify": village / "fresh"}
    return lambda **changes: faceaudit.infer(**given | STATED | changes)


@pytest.fixture(scope="module")
def strangers(village):
    return {"photos": village / "strangers", "from_labels": village / "strangers.csv"}


def test_own_photos_can_fail_a_model_and_never_pass_it(audit, village, strangers, tmp_path):
    result = audit(max_leakage=0.1, baseline=Fisherfaces(village), per_class=tmp_path / "people.csv")
    assert result.gate.baseline[0].rise.value == 0
    assert "31,hair_color,self-trained," in (tmp_path / "people.csv").read_text()
    assert result.verdict == "fail" and best(result, "hair_color", "logits") > 0.7
    lenient = audit(max_leakage=0.1, access="match:0.999999")
    assert lenient.verdict == "inconclusive"
    assert [c.name for c in assess(lenient).blockers] == ["attack-set"]
    mended = audit(**strangers, max_leakage=0.9, access="label", max_queries=8)
    follow(lenient, "--from-labels", mended, 0.9)


@pytest.mark.parametrize("view", ["logits", "top-5", "label"])
def test_no_class_is_judged_by_its_own_photos(view):
    rng, person = np.random.default_rng(0), np.arange(40).repeat(2)
    logits = (rng.normal(size=(80, 40)) + 5 * np.eye(40)[person]).astype(np.float32)
    changed = np.where(person[:, None] == 7, rng.normal(size=(80, 40)).astype(np.float32), logits)

    def scores(rows):
        folded = Folded(Trial("a", ["x", "y"], Answers(rows), np.arange(40) % 2), person, 0)
        return np.stack([attack.scores(folded.trial.answers, used) for attack, used in folded.attacks(view)])

    before, after = scores(logits), scores(changed)
    assert np.array_equal(before[..., 7], after[..., 7])
    assert view == "label" or not np.array_equal(before, after)


def test_the_label_table_names_the_attributes(tmp_path):
    rows = [
        f"{i};Person {i};{'FM'[i % 2]};{['Old', 'old', 'young', ''][i % 4]};0.{i % 2};x" for i in range(8)
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["idx;name;Sex;Age;age_agreement;note", *rows]))
    assert labelled_attributes(tmp_path / "labels.csv") == {
        "gender": ["female", "male"],
        "age": ["old", "young"],
    }


def test_tuples_are_drawn_until_the_figure_settles(audit, strangers, monkeypatch):
    monkeypatch.setattr(settling, "_FIRST_TUPLES", 10)
    drawn = audit(**strangers, access="label")
    (found,) = drawn.attack_sets
    assert found.tuples > 20 and f"{found.tuples} tuples were drawn" in drawn.notes[-1]
    assert worst_case(drawn.findings).value > 0.5
    # A later release that settles at another count must still compare.
    assert {one.role: one.files for one in drawn.audited.inputs}["attack set: hair_color"] > 120


def test_the_weights_add_inversion_to_the_queries(audit, strangers):
    result = audit(**strangers, tuples="20", access="weights", max_leakage=0.1)
    gated = {f.attack.unsigned for f in result.findings if f.gated}
    assert (result.verdict, gated) == ("fail", {"inversion", "inversion-prior"})
    assert best(result, "hair_color", "weights") > 0.7


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labels": None}, "nothing to attack with"),
        ({"verify": None}, "Give them with --verify"),
        ({"access": "weights"}, "need --attack-set"),
        ({"photos": "strangers"}, "--from-labels"),
    ],
)
def test_what_is_missing_is_named(audit, changes, message):
    with pytest.raises(faceaudit.InputError, match=message):
        audit(**changes)
