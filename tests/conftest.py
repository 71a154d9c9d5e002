import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from faceaudit.audits.attributes.audit import infer
from faceaudit.cli.main import app
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions

# Two workers share the cores. torch's threads spin while they wait for each other, which can cost twenty times over.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = str(Path(__file__).with_name("no-such-cache"))  # nor what was fetched before
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest_plugins = ["tests.picture_fixtures"]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return tmp_path_factory.getbasetemp() / "cache" / "faceaudit"


@pytest.fixture(scope="session")
def kit():
    if not os.environ.get("FACEAUDIT_KIT"):
        pytest.skip("FACEAUDIT_KIT is not set")
    return Path(os.environ["FACEAUDIT_KIT"])


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process. The result has exit_code, stdout and stderr."""
    return lambda *arguments: CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture(scope="session")
def demo_run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("démo") / "demo"
    return folder, cli("demo", folder)


@pytest.fixture(scope="session")
def world(demo_run):
    """The demo's folder: drawn people, their labels and attack sets, and a model trained on them."""
    folder, run = demo_run
    assert run.exit_code == 0, run.stderr
    return folder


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


@pytest.fixture(scope="session")
def snapshots(tmp_path_factory):
    """Drawn people anywhere in a larger picture, and an embedding model that was trained on them aligned."""
    from tests.snapshots import write_snapshots  # it imports torch, which must see the settings above

    return write_snapshots(tmp_path_factory.mktemp("snapshots"))
