import json

import pytest
import torch
from safetensors.torch import load_file

from faceaudit import infer, train
from tests.launching import launch
from tests.people import write_people


@pytest.fixture
def audit(world, tmp_path):
    given = [
        "--model",
        world / "target.safetensors",
        "--labels",
        world / "labels.csv",
        "--precision",
        "float32",
    ]
    given += ["--attack-set", world / "attack-sets" / "eyeglasses", "--max-leakage", 0.3, "--json", "-"]
    return lambda **fate: launch(
        tmp_path, "infer", *given, watched="faceaudit.engine.inputs.read_fitted", **fate
    )


@pytest.mark.slow
def test_infer_is_split_reported_once_and_equal_to_one_process(audit, world):
    run = audit()
    alone = infer(
        world / "target.safetensors",
        world / "attack-sets" / "eyeglasses",
        labels=world / "labels.csv",
        precision="float32",
    )
    stored = json.loads(run.stdout)
    assert [finding["accuracy"] for finding in stored["findings"]] == [f.accuracy for f in alone.findings]
    assert (stored["verdict"], run.returncode) == ("fail", 1)
    # Each reads half, and tries the model on a blank picture. The first also sees which outputs it has.
    assert run.calls == [103, 101]


@pytest.mark.slow
def test_a_killed_worker_ends_the_audit_with_no_result(audit):
    run = audit(killed_at=50)
    assert (run.returncode, run.stdout) == (1, "")


@pytest.mark.slow
def test_training_that_loses_a_worker_resumes_to_the_weights_of_one_process(tmp_path):
    # Batches of 21 are shared unevenly. SGD, unlike Adam, does not blow rounding up.
    ids = write_people(tmp_path / "ids", 7)
    options = {"arch": "small-cnn", "preset": "paper", "epochs": 4, "learning_rate": 0.01, "size": 32}
    options |= {"precision": "float32"}
    given = [word for name, x in options.items() for word in (f"--{name.replace('_', '-')}", x)]
    given = ["train", "--data", ids, "--out", "two.safetensors", *given]
    killed = launch(tmp_path, *given, watched="faceaudit.training.classifier.augmented", killed_at=3)
    assert (killed.returncode, killed.stdout, list(tmp_path.glob("*.safetensors"))) == (1, "", [])
    resumed = launch(tmp_path, *given, watched="faceaudit.training.classifier.augmented")
    assert (resumed.returncode, resumed.stdout.count("Wrote")) == (0, 1), resumed.stderr
    assert resumed.stderr.count("Resuming after epoch 2") == 1
    train(ids, tmp_path / "one.safetensors", **options)
    one, two = (load_file(tmp_path / f"{name}.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(two, one, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["check"], "runs in one process"),
        (["infer", "--attack-set", "a", "--device", "cuda:1"], "its own GPU"),
    ],
)
def test_what_cannot_be_split_says_so(cli, monkeypatch, command, cause):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    run = cli(*command)
    assert (run.exit_code, cause in run.stderr) == (2, True)


def test_the_python_api_trains_alone_within_somebody_elses_launch(tmp_path, monkeypatch):
    for name, setting in {
        "LOCAL_RANK": "0",
        "RANK": "0",
        "WORLD_SIZE": "2",
        "ACCELERATE_MIXED_PRECISION": "fp16",
    }.items():
        monkeypatch.setenv(name, setting)
    trained = train(write_people(tmp_path / "ids", 3), tmp_path / "m.safetensors", arch="small-cnn", epochs=1)
    assert trained.path.exists() and not torch.distributed.is_initialized()
