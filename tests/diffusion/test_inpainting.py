import numpy as np
import pytest

from faceaudit.diffusion.inpainting import Inpainter
from faceaudit.engine.runtime import Runtime
from tests.diffusion.tiny import tiny_pipeline


@pytest.fixture(scope="module", params=[(False, 1), (True, 2)], ids=["plain", "inpainting"])
def inpainter(request, tmp_path_factory):
    return Inpainter(
        tiny_pipeline(tmp_path_factory.mktemp("model"), *request.param), Runtime("cpu", "float32")
    )


def scene(height, width, seed=0):
    picture = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return picture, x**2 + y**2 < 0.3


SHAPES = [(16, 16), (61, 37), (7, 11)]


def test_only_the_masked_pixels_change(inpainter):
    pictures, masks = zip(*(scene(*shape) for shape in SHAPES), strict=True)
    for picture, mask, one in zip(
        pictures, masks, inpainter.redraw(pictures, masks, [1, 2, 3], 0.6), strict=True
    ):
        assert one.dtype == np.uint8
        assert np.array_equal(one[~mask], picture[~mask])
        assert (one[mask] != picture[mask]).mean() > 0.9


def test_the_face_follows_the_seed_and_the_surroundings_but_not_the_batch(inpainter):
    (picture, mask), (elsewhere, _) = scene(32, 32), scene(32, 32, seed=1)
    (alone,) = inpainter.redraw([picture], [mask], [5], 0.6)
    reseeded, same = inpainter.redraw([picture, picture], [mask] * 2, [6, 5], 0.6)
    assert np.abs(same.astype(int) - alone).max() <= 1
    assert np.abs(reseeded.astype(int) - alone).max() > 20
    moved = np.where(mask[..., None], picture, elsewhere)
    assert not np.array_equal(inpainter.redraw([moved], [mask], [5], 0.6)[0][mask], alone[mask])


def test_an_empty_mask_changes_nothing(inpainter):
    one, mask = scene(20, 20)
    assert np.array_equal(inpainter.redraw([one], [np.zeros_like(mask)], [0], 0.6)[0], one)
    assert inpainter.redraw([], [], [], 0.6) == []
