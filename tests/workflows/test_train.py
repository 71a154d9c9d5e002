import errno
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

from faceaudit import InputError, train
from faceaudit.data.output import write_table
from faceaudit.data.people import read_people
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn
from faceaudit.training.checkpoint import Checkpoint
from faceaudit.training.classifier import Examples, hits
from faceaudit.training.recipes import choose_recipe

QUICK = {"arch": "small-cnn", "size": 32, "epochs": 3, "device": "cpu", "precision": "float32"}


@pytest.fixture
def few(world, tmp_path):
    for person in sorted((world / "ids").iterdir())[:20]:
        shutil.copytree(person, tmp_path / "ids" / person.name)
    return tmp_path / "ids"


def stop_after_epoch_1(patch):
    save = Checkpoint.save

    def saving(self, network, optimiser, epochs):
        save(self, network, optimiser, epochs)
        raise KeyboardInterrupt

    patch.setattr(Checkpoint, "save", saving)


@pytest.fixture
def interrupted(few, tmp_path):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_after_epoch_1(patch)
        train(few, tmp_path / "m.safetensors", **QUICK)
    return tmp_path / "m.safetensors", tmp_path / "m.safetensors.checkpoint"


def test_the_callers_generators_are_left_as_they_were(few, tmp_path, monkeypatch):
    reseeded, before = [], torch.get_rng_state()
    monkeypatch.setattr(torch.cuda, "manual_seed_all", reseeded.append)
    train(few, tmp_path / "m.safetensors", **QUICK | {"epochs": 1})
    assert not reseeded and torch.equal(torch.get_rng_state(), before)


def test_a_resumed_run_equals_a_whole_one(few, interrupted, tmp_path):
    out, checkpoint = interrupted
    with pytest.raises(InputError, match="differs in: epochs"):
        train(few, out, **QUICK | {"epochs": 4})
    train(few, out, **QUICK)
    train(few, tmp_path / "whole.safetensors", **QUICK)
    np.testing.assert_equal(load_file(out), load_file(tmp_path / "whole.safetensors"))
    assert not checkpoint.exists()
    with pytest.raises(InputError, match="--overwrite"):
        train(few, out, **QUICK)


def test_a_diverging_loss_and_a_full_disk_keep_the_checkpoint(few, interrupted, monkeypatch):
    out, checkpoint = interrupted
    before = checkpoint.read_bytes()
    with pytest.raises(InputError, match="diverged"):
        train(few, out, **QUICK, learning_rate=1e30)

    def full(self, content):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(InputError, match="No space left"):
        train(few, out, **QUICK)
    assert (checkpoint.read_bytes() == before, out.exists()) == (True, False)


def test_bad_photos_are_named(cli, few, tmp_path):
    command = ["train", "--data", few, "--out", tmp_path / "m.safetensors", "--arch", "small-cnn"]
    (few / "003" / "1.png").write_bytes(b"broken")
    run = cli(*command)
    assert (run.exit_code, "1.png is cut short" in run.stderr) == (2, True)
    for photo in list_pictures(few / "003")[1:]:
        photo.unlink()
    run = cli(*command)
    assert (run.exit_code, "fewer: 003" in run.stderr) == (2, True)


def test_a_filter_learns_a_rare_value_and_names_its_outputs(cli, world, tmp_path):
    folder = world / "attack-sets" / "eyeglasses"
    photos = list_pictures(folder / "eyeglasses")[:25] + list_pictures(folder / "no_eyeglasses")
    rows = [(p.relative_to(folder), "No" if p.parent.name.startswith("no") else "Yes") for p in photos]
    write_table(tmp_path / "t.csv", ["file", "Glasses"], rows)
    given = [
        "--labels",
        tmp_path / "t.csv",
        "--attribute",
        "eyeglasses",
        "--arch",
        "small-cnn",
        "--epochs",
        30,
        "--learning-rate",
        0.01,
    ]
    assert cli("train", "--data", folder, "--out", tmp_path / "f.safetensors", *given).exit_code == 0
    model = load_model(tmp_path / "f.safetensors", ModelOptions())
    assert model.class_names == ["eyeglasses", "no_eyeglasses"]
    unseen = list_pictures(folder / "eyeglasses")[25:]
    assert np.mean(Engine(model, Runtime()).run(unseen).argmax(axis=1) == 0) > 0.9


@pytest.mark.slow
def test_a_robust_model_keeps_more_accuracy_under_pgd(world, few, tmp_path):
    photos = [photo for own in list(read_people(world / "ids-test").values())[:20] for photo in own]
    attacked = {}
    for robust in (False, True):
        trained = train(
            few,
            tmp_path / f"{robust}",
            **QUICK | {"epochs": 25, "batch_size": 32},
            learning_rate=0.01,
            robust=robust,
        )
        model = load_model(trained.path, ModelOptions())
        attacked[robust] = hits(
            model, Examples.read(photos, np.arange(20).repeat(2), model.preprocessing), attacked=True
        ).mean()
    assert attacked[True] >= attacked[False] + 0.15


def test_the_papers_schedules():
    for robust, drops in ((False, (60, 70)), (True, (80, 90))):
        schedule = choose_recipe("paper", is_filter=False, robust=robust).schedule(1, small_cnn())
        rates = [schedule.rate_at(epoch) for epoch in (drops[0] - 1, *drops)]
        assert (schedule.optimiser, rates) == ("sgd", pytest.approx([0.1, 0.01, 0.001]))
