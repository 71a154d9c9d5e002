import numpy as np
import pytest
from scipy.linalg import sqrtm
from skimage.metrics import structural_similarity

from faceaudit.audits.reidentification.utility import frechet_distance, kernel_distance, ssim
from faceaudit.recognition.gallery import unit
from faceaudit.results.findings import Utility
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


def test_the_frechet_distance_is_that_of_its_definition():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(40, 5)), 1 + rng.normal(size=(40, 5)) @ rng.normal(size=(5, 5))
    one, other = np.cov(first.T), np.cov(second.T)
    expected = np.square(first.mean(0) - second.mean(0)).sum() + np.trace(
        one + other - 2 * sqrtm(one @ other).real
    )
    assert frechet_distance(first, second) == pytest.approx(expected)


def test_the_kernel_distance_is_nought_between_samples_of_one_kind():
    first, second = unit(np.random.default_rng(0).normal(size=(400, 8))).reshape(2, 200, 8)
    assert (kernel_distance(first, first), abs(kernel_distance(first, second)) < 0.06) == (0, True)
    assert kernel_distance(first, unit(second + 1)) > 1


def test_a_face_that_is_still_found_outweighs_likeness_of_the_pixels():
    boxed = Utility(subject="", ssim=0.9, still_detected=0, frechet=0.6)
    replaced = Utility(subject="", ssim=0.7, still_detected=1, landmark_shift=0.03, frechet=0.6)
    untouched = Utility(subject="", ssim=1, still_detected=1, landmark_shift=0, frechet=0)
    assert boxed.usefulness < replaced.usefulness < untouched.usefulness == 1
