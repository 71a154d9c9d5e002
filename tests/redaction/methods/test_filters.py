import cv2
import numpy as np
import pytest

from faceaudit.redaction.methods.filters import blur, pixelate
from faceaudit.regions.crops import resized
from tests.people import pattern

LARGE = pattern(np.random.default_rng(0), 30, 480).clip(0, 255).astype("u1")


@pytest.mark.parametrize(("redaction", "size"), [(blur, 61), (blur, None), (pixelate, 48), (pixelate, None)])
def test_sizes_are_pixels_of_the_file_even_in_a_shrunken_copy(redaction, size):
    expected = resized(redaction(LARGE, size), (120, 120)).astype(float)
    assert np.abs(redaction(resized(LARGE, (120, 120)), size, 0.25) - expected).mean() < 1


def test_a_wide_blur_is_still_the_gaussian():
    assert np.abs(blur(LARGE, 151) - cv2.GaussianBlur(LARGE, (151, 151), 0).astype(float)).mean() < 1


@pytest.mark.parametrize("redaction", [blur, pixelate])
def test_a_size_beyond_the_face_flattens_it(redaction):
    assert redaction(LARGE[:40, :40], 99999).std(axis=(0, 1)).max() < 1
