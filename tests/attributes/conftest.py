from types import SimpleNamespace

import pytest

from faceaudit import infer
from faceaudit.models.loading import load_model
from faceaudit.models.model import ModelOptions


@pytest.fixture(scope="session")
def scene(world):
    """A leaking model with everything that auditing it takes."""
    return _scene(world / "target.safetensors", world, "eyeglasses", 64)


def _scene(model, folder, attribute, size):
    given = {
        "model": model,
        "attack_set": folder / "attack-sets" / attribute,
        "labels": folder / "labels.csv",
        "verify": folder / "ids-test",
        "size": size,
        "mean": 0.5,
        "std": 0.5,
        "bgr": False,
        "max_leakage": 0.6,
    }
    return SimpleNamespace(
        folder=folder,
        network=load_model(model, ModelOptions()).network,
        audit=lambda **changes: infer(**given | changes),
        **given,
    )


@pytest.fixture(scope="session")
def kit_scene(kit):
    return _scene(kit / "models" / "target.pt", kit, "gender", 128)
