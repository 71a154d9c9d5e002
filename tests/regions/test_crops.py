import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from faceaudit.regions.crops import cropped, resized
from tests.people import pattern

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


@given(st.integers(-50, 60), st.integers(-50, 60), st.integers(1, 70))
def test_past_the_edge_a_crop_repeats_the_edge(left, top, side):
    rows, columns = np.arange(top, top + side).clip(0, 19), np.arange(left, left + side).clip(0, 29)
    assert np.array_equal(
        cropped(PIXELS, (left, top, left + side, top + side), side), PIXELS[np.ix_(rows, columns)]
    )


def test_shrinking_by_halves_equals_averaging_at_once():
    large = pattern(np.random.default_rng(0), 40, 2101).clip(0, 255).astype(np.uint8)
    exact = cv2.resize(large, (100, 100), interpolation=cv2.INTER_AREA)
    assert np.abs(resized(large, (100, 100)) - exact.astype(int)).mean() < 1
