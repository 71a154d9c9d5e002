"""Labels against witnesses of known strength, given as the lead of a person's own value in standard deviations."""

import numpy as np
import pytest

from faceaudit.audits.attributes.controls.agreement import Witness, agreement

PLAIN, FAINT = 2.5, 0.42
CLASSES = np.arange(300)
MISTAKES = {
    "shifted": lambda labels: np.roll(labels, 1),
    "slipped near the end": lambda labels: np.concatenate([labels[:230], np.roll(labels[230:], -1)]),
    "sorted as text": lambda labels: labels[np.argsort(CLASSES.astype(str))],
    "reversed": lambda labels: labels[::-1],
    "swapped": lambda labels: np.where(labels < 2, 1 - labels, labels),
    "shuffled": np.random.default_rng(1).permutation,
    "half shuffled": lambda labels: np.concatenate(
        [labels[:150], np.random.default_rng(1).permutation(labels[150:])]
    ),
}


def judged(pixels, attack, change=lambda labels: labels, seed=0, values=2, on_set=None):
    rng = np.random.default_rng(seed)
    truth = rng.permutation(CLASSES % values)

    def read(lead, shown):
        return lead * np.eye(values)[shown] + rng.normal(size=(*shown.shape, values))

    held_out = read(on_set or pixels, np.arange(values)[:, None].repeat(100, axis=1))
    witnesses = [Witness(read(lead, truth), CLASSES, change(truth)) for lead in (pixels, attack)]
    return agreement("age", list("abc"[:values]), *witnesses, held_out)


@pytest.mark.parametrize("values", [2, 3])
@pytest.mark.parametrize(("pixels", "attack"), [(PLAIN, 0), (FAINT, 0), (FAINT, PLAIN), (0.1, PLAIN)])
def test_right_labels_hold_whichever_witness_can_see_them(pixels, attack, values):
    statuses = [judged(pixels, attack, seed=seed, values=values).status for seed in range(20)]
    assert statuses.count("held") >= 15 and statuses.count("failed") <= 1


def test_edits_that_show_more_than_real_faces_do_are_no_fault_of_the_labels():
    assert judged(0.2, PLAIN, on_set=PLAIN).status == "held"


def test_where_neither_can_see_them_the_labels_are_not_blamed():
    control = judged(0.05, 0)
    assert control.status == "weak" and "hardly show" in control.summary and "shifted" not in control.remedy


@pytest.mark.parametrize("values", [2, 3])
@pytest.mark.parametrize("pixels", [PLAIN, FAINT])
@pytest.mark.parametrize("mistake", MISTAKES)
def test_wrong_labels_never_hide_a_leak(mistake, pixels, values):
    assert "held" not in {judged(pixels, PLAIN, MISTAKES[mistake], seed, values).status for seed in range(5)}


def test_the_order_that_fits_is_named():
    assert "moved a row up" in judged(FAINT, PLAIN, MISTAKES["shifted"]).summary
    assert "sorted as text" in judged(FAINT, PLAIN, MISTAKES["sorted as text"]).summary
