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


def test_pictures_that_differ_only_inside_the_face_give_identical_bytes(inpainter):
    pictures, masks = zip(*(scene(*shape) for shape in SHAPES), strict=True)
    others = [np.where(m[..., None], 255 - p, p) for p, m in zip(pictures, masks, strict=True)]
    filled, filled_others = (inpainter.fill(given, masks, [1, 2, 3]) for given in (pictures, others))
    for picture, mask, one, other in zip(pictures, masks, filled, filled_others, strict=True):
        assert one.tobytes() == other.tobytes()
        assert one.dtype == np.uint8
        assert np.array_equal(one[~mask], picture[~mask])
        assert (one[mask] != picture[mask]).mean() > 0.9


def test_the_face_follows_the_seed_and_the_surroundings_but_not_the_batch(inpainter):
    (picture, mask), (elsewhere, _) = scene(32, 32), scene(32, 32, seed=1)
    (alone,) = inpainter.fill([picture], [mask], [5])
    reseeded, same = inpainter.fill([picture, picture], [mask] * 2, [6, 5])
    assert np.abs(same.astype(int) - alone).max() <= 1
    assert np.abs(reseeded.astype(int) - alone).max() > 20
    assert not np.array_equal(inpainter.fill([elsewhere], [mask], [5])[0][mask], alone[mask])


def test_masks_of_everything_and_of_nothing(inpainter):
    (one, mask), (other, _) = scene(20, 20), scene(20, 20, seed=1)
    whole, empty = np.ones_like(mask), np.zeros_like(mask)
    assert np.array_equal(inpainter.fill([one], [whole], [0])[0], inpainter.fill([other], [whole], [0])[0])
    assert np.array_equal(inpainter.fill([one], [empty], [0])[0], one)
    assert inpainter.fill([], [], []) == []
