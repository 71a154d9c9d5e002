import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from faceaudit.diffusion.loading import STABLE_DIFFUSION, find_diffusion
from faceaudit.engine.batches import Batches
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from tests.diffusion.tiny import tiny_pipeline

CPU = Runtime("cpu", "float32")
WEIGHTS = "unet/diffusion_pytorch_model.safetensors"


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return tiny_pipeline(tmp_path_factory.mktemp("model"))


@pytest.fixture
def folder(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "model")


def configure(folder, **changes):
    path = folder / "unet/config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_sizes_and_constants_come_from_the_model(model):
    found = (model.side, model.tokens, model.schedule.prediction, model.schedule.offset)
    assert found in [(16, 64, "epsilon", 1), (24, 72, "v_prediction", 1)]
    assert model.schedule.signal[-1] == model.schedule.signal[0] == pytest.approx(1 - 0.00085)


def test_the_identity_follows_the_weights_not_the_place(pristine, folder, tmp_path):
    same, copied, other = (
        find_diffusion(place, CPU, "").identity()
        for place in (pristine, folder, tiny_pipeline(tmp_path / "b", seed=1))
    )
    assert same == copied != other


def test_stable_diffusion_without_a_gpu_is_refused_until_the_cpu_is_asked_for(folder, monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: None)
    configure(folder, sample_size=64, block_out_channels=[320, 640])
    for model in (STABLE_DIFFUSION, folder):
        with pytest.raises(InputError, match=r"no GPU.*Other ways.*--device cpu"):
            find_diffusion(model, Runtime(), "Other ways.")
    assert find_diffusion(folder, CPU, "").name == str(folder)


def test_a_folder_with_only_fp16_files_loads(folder):
    (folder / WEIGHTS).rename(folder / WEIGHTS.replace(".safe", ".fp16.safe"))
    assert find_diffusion(folder, CPU, "").load(CPU).dtype == torch.float32


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: shutil.rmtree(f), "does not exist"),
        (lambda f: shutil.rmtree(f / "unet"), "no unet/config.json"),
        (lambda f: shutil.rmtree(f / "vae"), "did not load"),
        (lambda f: (f / "tokenizer/tokenizer.json").unlink(), "vocabulary|did not load"),
        (lambda f: (f / "unet/config.json").write_text("{"), "does not describe a UNet"),
        (lambda f: configure(f, addition_embed_type="text_time"), "SDXL"),
        (lambda f: (f / WEIGHTS).write_text("version https://git-lfs.github.com/spec/v1"), "Git LFS"),
        (lambda f: (f / WEIGHTS).write_bytes((f / WEIGHTS).read_bytes()[:999]), "did not load"),
        (
            lambda f: save_file(dict(list(load_file(f / WEIGHTS).items())[1:]), f / WEIGHTS),
            "lacks the weights",
        ),
    ],
)
def test_a_damaged_model_never_runs(folder, damage, message):
    damage(folder)
    with pytest.raises(InputError, match=message):
        find_diffusion(folder, CPU, "").load(CPU)


def test_batches_shrink_on_running_out_of_memory_and_stay_small():
    sizes = []

    def work(batch, room=3):
        sizes.append(len(batch))
        if len(batch) > room:
            raise torch.OutOfMemoryError
        return [-item for item in batch]

    assert Batches(8).map(work, list(range(9))) == [-item for item in range(9)]
    assert sizes == [8, 4, 2, 2, 2, 2, 1]
    with pytest.raises(InputError, match="even one picture"):
        Batches(2).map(lambda batch: work(batch, room=0), [1, 2])
