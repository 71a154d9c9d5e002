import pytest
from PIL import Image
from torch.nn.functional import interpolate

from faceaudit.data.pictures import list_pictures
from faceaudit.engine.runtime import Runtime
from faceaudit.models.model import Preprocessing
from faceaudit.models.options import ModelOptions
from faceaudit.targets.prepare import Deployment, prepare_target


def found(scene, model, verify=None, seed=0, **stated):
    return prepare_target(
        Deployment(model, None, None, None, verify or scene.verify),
        [],
        ModelOptions(**stated),
        Runtime(seed=seed),
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_ignores_size_and_colour_gets_the_usual_conventions(scene, seed):
    def indifferent(inputs):
        inputs = interpolate(inputs, 64, mode="bilinear", antialias=True)
        return scene.network(inputs) + scene.network(inputs.flip(1))

    assert found(scene, indifferent, seed=seed).found.preprocessing == Preprocessing((64, 64))


@pytest.mark.parametrize("seed", range(3))
def test_when_nothing_fits_nothing_is_called_found(scene, seed):
    target = found(scene, lambda inputs: scene.network(inputs).roll(1, dims=1), seed=seed)
    assert target.describe()["input"] == "64×64 RGB, mean 0.5, std 0.5 (size, mean, std, bgr assumed)"


def test_a_size_at_which_the_outputs_multiply_is_passed_over(scene, tmp_path):
    def fully_convolutional(inputs):
        """Built for 96×112, like a MobileFaceNet: each further 16 pixels add a position."""
        windows = inputs.unfold(2, 112, 16).unfold(3, 96, 16).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)
        return scene.network(interpolate(windows, 64, mode="bilinear")).view(len(inputs), -1)

    target = found(scene, fully_convolutional)
    assert (target.found.preprocessing.size, target.classes) == ((112, 96), 120)


def test_the_photos_own_shape_wins_a_tie(scene, tmp_path):
    for photo in list_pictures(scene.verify):
        (tmp_path / photo.parent.name).mkdir(exist_ok=True)
        Image.open(photo).resize((72, 80)).save(tmp_path / photo.relative_to(scene.verify))
    target = found(scene, lambda inputs: scene.network(interpolate(inputs, 64, mode="bilinear")), tmp_path)
    assert target.found.preprocessing == Preprocessing((80, 72))
