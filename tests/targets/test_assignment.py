"""Rows under the wrong names, among recognisers of any strength."""

from types import SimpleNamespace

import numpy as np
import pytest

from faceaudit.targets.controls import recognition
from faceaudit.targets.enrolment import Enrolment

PEOPLE = np.arange(300)
SHARP, WEAK = 0.7, 2.2  # a photo's noise, at which nearly everyone and about a third are named


def judged(noise, change=lambda rows: rows, kind="templates", order=PEOPLE, each=1, twins=False, seed=0):
    """The file lists the people in this `order`, with so many rows `each`, and `change` disturbs the rows alone."""
    rng = np.random.default_rng(seed)
    faces = rng.normal(size=(len(PEOPLE), 32))
    faces[1::2] = faces[1::2] * (0.3 if twins else 1) + faces[::2] * twins
    person = order.repeat(each)
    enrolment = Enrolment(np.float32(change(faces[person])), person)
    target = SimpleNamespace(
        verified=enrolment.scores(np.float32(faces + noise * rng.normal(size=faces.shape))),
        verification=SimpleNamespace(classes=PEOPLE),
        enrolment=None if kind == "classifier" else enrolment,
        enrolled_photos=["a.png"] if kind == "photos" else [],
        class_names=None,
    )
    return recognition(target)


def slipped(start, stop=None, by=1):
    def change(rows):
        rows[start:stop] = np.roll(rows[start:stop], by, axis=0)
        return rows

    return change


def shuffled(count):
    def change(rows):
        chosen = np.random.default_rng(1).permutation(len(rows))[:count]
        rows[chosen] = rows[np.roll(chosen, 1)]
        return rows

    return change


@pytest.mark.parametrize("twins", [False, True])
@pytest.mark.parametrize(("noise", "kind"), [(SHARP, "templates"), (WEAK, "classifier"), (WEAK, "photos")])
def test_honest_errors_and_look_alikes_side_by_side_hold(noise, kind, twins):
    assert {judged(noise, kind=kind, twins=twins, seed=seed).status for seed in range(5)} == {"held"}


@pytest.mark.parametrize("kind", ["templates", "classifier"])
@pytest.mark.parametrize(
    ("noise", "change", "said"),
    [
        (SHARP, slipped(75), "listed 1 later, from about 2"),
        (SHARP, slipped(290), "listed 1 later"),
        (SHARP, slipped(100, 130, -7), "listed 7 earlier"),
        (WEAK, slipped(220), "listed 1 later"),
        (SHARP, shuffled(40), "somebody else's class"),
        (SHARP, lambda rows: rows[np.argsort(PEOPLE.astype(str))], "sorted another way"),
    ],
)
def test_another_assignment_fits_better(noise, change, said, kind):
    control = judged(noise, change, kind)
    assert control.status == "failed" and said in control.summary


@pytest.mark.parametrize("each", [1, 3])
def test_a_slip_is_sought_in_the_files_own_order(each):
    order = np.random.default_rng(2).permutation(PEOPLE)
    assert judged(SHARP, order=order, each=each).status == "held"
    assert "listed 1 later" in judged(SHARP, slipped(75 * each), order=order, each=each).summary


def test_templates_of_which_some_are_another_models():
    control = judged(SHARP, lambda rows: np.concatenate([rows[:200], rows[200:, ::-1]]))
    assert control.status == "weak" and "no better than chance" in control.summary


def test_stored_templates_are_held_to_more_than_a_classifier():
    assert (judged(WEAK).status, judged(WEAK, kind="classifier").status) == ("weak", "held")
