import numpy as np
import pytest
from skimage.metrics import structural_similarity

from faceaudit.audits.reidentification.utility import ssim
from tests.people import blacked, portrait


def test_flat_pictures_differ_by_the_luminance_term_alone():
    dark, light = (np.full((20, 20, 3), level, "u1") for level in (50, 100))
    assert ssim(dark, light) == pytest.approx((10000 + 6.5025) / (12500 + 6.5025), abs=1e-3)


def test_ssim_agrees_with_scikit_image():
    clear = portrait(0, 0)[..., :1].repeat(3, axis=2)
    expected = structural_similarity(
        clear[..., 0], blacked(clear)[..., 0], gaussian_weights=True, use_sample_covariance=False
    )
    assert ssim(clear, blacked(clear)) == pytest.approx(expected, abs=1e-3)
