import gc
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

# Two workers share the cores. Threads of torch and OpenBLAS spin while they wait, which can cost twenty times over.
os.environ.setdefault("OMP_NUM_THREADS", "1")  # before NumPy reads it

import pytest
from filelock import FileLock
from hypothesis import settings
from typer.testing import CliRunner

from faceaudit.audits.attributes.audit import infer
from faceaudit.cli.main import app
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions

gc.set_threshold(100_000)  # as the command line does
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_CACHE"] = str(Path(__file__).with_name("no-such-cache"))  # nor what was fetched before
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
pytest_plugins = ["tests.picture_fixtures"]

# One worker runs the demo while the other does without it. The slow files follow, so that both workers end together.
_FIRST = ["workflows/test_demo", "attack_sets/", "execution/", "cli/", "test_guide", "workflows/", "targets/"]


def pytest_collection_modifyitems(items):
    def turn(item):
        name = item.nodeid.removeprefix("tests/")
        return next((n for n, start in enumerate(_FIRST) if name.startswith(start)), len(_FIRST))

    items.sort(key=turn)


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
def shared_folder(tmp_path_factory):
    """Gives a folder that `fill(folder)` fills once for all workers. No test may change it."""
    base = tmp_path_factory.getbasetemp()
    root = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def filled(name, fill):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what another worker failed to finish
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return filled


@pytest.fixture(scope="session")
def world(cli, shared_folder):
    """The demo's folder: drawn people, their labels and attack sets, and a model trained on them."""

    def demo(folder):
        run = cli("demo", folder / "demo")
        assert run.exit_code == 0, run.stderr
        (folder / "stdout").write_text(run.stdout, "utf-8")

    return shared_folder("démo", demo) / "demo"


@pytest.fixture(scope="session")
def small_world(world, shared_folder):
    """The demo's folder, with photos of a fifth of its people."""

    def copy(folder):
        def others(parent, names):
            return sorted(names)[24:] if Path(parent).name in ("ids", "ids-test", "strangers") else []

        shutil.copytree(world, folder, ignore=others, dirs_exist_ok=True)

    return shared_folder("small-world", copy)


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
def snapshots(shared_folder):
    """Drawn people anywhere in a larger picture, and an embedding model that was trained on them aligned."""
    from tests.snapshots import write_snapshots  # it imports torch, which must see the settings above

    return shared_folder("snapshots", write_snapshots)
