import numpy as np
import pytest

from faceaudit.engine.rechecking import rechecked

RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(60, 20))


def asked(answer):
    """The outputs once rechecked, and how many answers that took. `answer` takes rows and their turns."""
    turns = []

    def ask(chosen):
        turns.extend(chosen)
        return answer(ROWS[chosen], np.arange(len(turns) - len(chosen), len(turns))[:, None])

    return rechecked(ask(np.arange(60)), ask), len(turns)


@pytest.mark.parametrize("length", [3, 30])
def test_an_outage_leaves_no_trace_whenever_it_falls(length):
    for start in range(0, 70, 3):
        found, _ = asked(
            lambda rows, turn, start=start: np.where((start <= turn) & (turn < start + length), 1, rows)
        )
        np.testing.assert_array_equal(found, ROWS)


def test_an_honest_server_is_asked_only_a_sample_again_even_if_it_adds_noise():
    assert asked(lambda rows, _: rows)[1] == 66
    assert asked(lambda rows, _: rows + RNG.normal(0, 0.5, rows.shape))[1] == 78
