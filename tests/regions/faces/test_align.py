import cv2
import numpy as np
import pytest

from faceaudit.engine.inputs import fitted
from faceaudit.models.model import Preprocessing
from faceaudit.regions.faces.align import aligned, similarity, template
from tests.people import pattern

CROP = pattern(np.random.default_rng(0), 12, 112).clip(0, 255).astype(np.uint8)


def placed(degrees, scale, side):
    """The crop turned and scaled about the middle of a larger picture, and its landmarks there."""
    warp = cv2.getRotationMatrix2D((55.5, 55.5), degrees, scale) + np.array([0, 0, (side - 112) / 2])
    return cv2.warpAffine(CROP, warp, (side, side)), np.column_stack(
        [template((112, 112)), np.ones(5)]
    ) @ warp.T


@pytest.mark.parametrize(("degrees", "scale"), [(0, 1), (25, 1.4), (-90, 0.9), (10, 5)])
def test_any_turn_scale_and_shift_is_undone(degrees, scale):
    pixels, landmarks = placed(degrees, scale, 800)
    assert np.abs(aligned(pixels, landmarks, (112, 112)) - CROP.astype(int))[2:-2, 2:-2].mean() < 1.5


def test_a_narrow_crop_drops_eight_columns_on_each_side():
    assert np.array_equal(aligned(CROP, template((112, 112)), (112, 96)), CROP[:, 8:-8])


def test_a_large_face_does_not_alias():
    stripes = np.tile(np.uint8([0, 255])[:, None], (560, 280, 3))
    assert aligned(stripes, template((560, 560)), (112, 112))[4:-4, 4:-4].std() < 30


def test_the_fit_is_by_least_squares():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(2, 5, 2))
    rows = [row for x, y in points for row in ([x, -y, 1, 0], [y, x, 0, 1])]
    a, b, right, down = np.linalg.lstsq(rows, targets.ravel())[0]
    assert similarity(points, targets) == pytest.approx(np.array([[a, -b, right], [b, a, down]]))


def test_a_picture_that_is_aligned_already_is_not_resampled():
    preprocessing = Preprocessing((112, 112), align="arcface")
    marks = template((112, 112))
    assert np.array_equal(fitted(CROP, (marks + 2) / 112, preprocessing), CROP)
    assert not np.array_equal(fitted(CROP, (marks + 9) / 112, preprocessing), CROP)
