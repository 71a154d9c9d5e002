from functools import partial

import pytest

import faceaudit
from faceaudit import InputError
from faceaudit.models.hub import REVISIONS, hub_file, hub_folder
from faceaudit.regions.faces.detect import FaceDetector


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A repository with weights in two formats, of which a snapshot gets what matches."""

    def download(repo, revision, allow_patterns):
        for name in ("config.json", "pytorch_model.bin", *(["model.safetensors"] if repo == "a/new" else [])):
            if any(map((tmp_path / name).match, allow_patterns)):
                (tmp_path / name).touch()
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)


@pytest.mark.parametrize(
    ("repo", "weights"), [("a/new", "model.safetensors"), ("a/old", "pytorch_model.bin")]
)
def test_one_copy_of_the_weights_is_fetched(hub, repo, weights):
    assert {path.name for path in hub_folder(repo, "").iterdir()} == {"config.json", weights}


def test_a_file_that_the_repository_lacks_is_named(hub):
    assert hub_file("a/new", "config.json", "").is_file()
    with pytest.raises(InputError, match=r"did not give unet/config\.json of a/new\. Try this"):
        hub_file("a/new", "unet/config.json", "Try this")


def test_every_default_is_fetched_at_its_commit_and_no_pickle_of_a_diffusion_model(tmp_path, monkeypatch):
    asked = []

    def download(repo, revision, allow_patterns):
        asked.append((revision, allow_patterns))
        for name in (pattern.replace("*", "x") for pattern in allow_patterns):
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    faceaudit.fetch(["backbone", "train", "clip", "diffusion", "inpainting"])
    for load in (
        *(partial(faceaudit.fetch, name) for name in ("recognizer", "detector", "people")),
        FaceDetector,
    ):
        with pytest.raises(InputError, match="SHA-256 differs"):
            load()
    assert {revision for revision, _ in asked} == set(REVISIONS.values())
    assert all("fp16" in name for name in asked[3][1] if name.startswith(("unet", "vae", "text")))
