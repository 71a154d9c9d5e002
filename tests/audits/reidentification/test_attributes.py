"""`redact-test --labels`."""

import numpy as np
import pytest

import faceaudit
from faceaudit import Gate, InputError, Waiver
from faceaudit.audits.reidentification.attributes import held_out_scores
from faceaudit.results import metrics
from faceaudit.results.verdict import assess
from tests.people import FACE, portrait, write

PEOPLE = 40


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """`skin` tints the face and `coat` the surroundings. `creed` shows nowhere."""
    folder = tmp_path_factory.mktemp("labelled")
    for person, photo in np.ndindex(PEOPLE, 3):
        pixels = portrait(person, photo) // 2
        pixels[FACE][..., 0] += 100 * (person % 2)
        pixels[43:, :, 2] += 100 * (person // 2 % 2)
        write(folder / f"people/{person:03}/{photo}.png", pixels)
    rows = "".join(f"{n},s{n % 2},c{n // 2 % 2},r{n // 4 % 2}\n" for n in range(PEOPLE + 5))
    (folder / "labels.csv").write_text(f"class,skin,coat,creed\n{rows}")
    return {"gallery": folder / "people", "labels": folder / "labels.csv", "quick": True}


@pytest.fixture(scope="module")
def result(labelled):
    return faceaudit.redact_test(**labelled, method=["blur", "black-box"], max_leakage=0.5)


def test_each_view_tells_what_it_shows_and_the_gate_counts_it(result):
    failed = {(r.subject, r.view) for r in assess(result).rulings if r.verdict == "fail" and "(" in r.subject}
    assert failed == {
        ("skin (blur)", "face"),
        ("skin (blur)", "scene"),
        ("coat (blur)", "scene"),
        ("coat (black-box)", "scene"),
    }
    assert "still show people's coat, skin" in " ".join(faceaudit.report(result).render("markdown").split())


def test_an_attribute_that_cannot_be_read_in_the_clear_cannot_pass(result):
    statuses = {c.subject: c.status for c in result.controls if c.name == "attribute" and "blur" in c.subject}
    assert statuses == {"skin (blur)": "held", "coat (blur)": "held", "creed (blur)": "weak"}


def test_an_attribute_can_be_waived_by_itself(labelled):
    waiver = Waiver(subject="coat (black-box)", reason="Uniforms are public.", until="2999-01-01")
    waived = faceaudit.redact_test(
        **labelled, method="black-box", gate=Gate(max_leakage=0.5, waivers=[waiver])
    )
    assert waived.verdict == "inconclusive"  # for --quick alone


def test_labels_that_tell_only_who_is_who_teach_nothing():
    """A reader that had seen a person's other photos would be right every time."""
    rng, person, lows = np.random.default_rng(0), np.arange(60).repeat(3), []
    rows = rng.normal(size=(60, 30))[person] + 0.1 * rng.normal(size=(180, 30))
    kernel = np.exp(np.corrcoef(rows) - 1).astype(np.float32)
    for seed in range(60):
        truth = rng.permutation(np.arange(60) < 20).astype(int)
        scores = held_out_scores(kernel, np.arange(180), person, np.arange(180) % 3 == 0, truth, seed)
        lows.append(metrics.leakage(metrics.leaders(scores), truth, 4).low)
    assert np.mean(np.greater(lows, 0)) <= 0.05


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,x\nb,x\nc,y\nd,y\n", "names nobody"), ("1,x\n001,y\n2,x\n3,y\n", "label one person")],
)
def test_a_table_that_does_not_fit_is_refused(labelled, tmp_path, rows, message):
    (tmp_path / "labels.csv").write_text(f"class,skin\n{rows}")
    with pytest.raises(InputError, match=message):
        faceaudit.redact_test(**labelled | {"labels": tmp_path / "labels.csv"}, method="blur")
