"""Two real processes on loopback, under torchrun."""

import json
import os
import subprocess
import sys

import pytest

from faceaudit import infer

# Notes how many pictures each process saw, and lets the second one die on request.
COUNTING = """
import os, signal
from faceaudit.models.loading import load_model
from faceaudit.models.model import ModelOptions

def build():
    network = load_model(os.environ["MODEL"], ModelOptions()).network
    def counted(inputs):
        if os.environ["RANK"] == os.environ.get("DIES") and len(inputs) > 1:
            os.kill(os.getpid(), signal.SIGKILL)
        with open("seen" + os.environ["RANK"], "a") as file:
            file.write("x" * len(inputs))
        return network(inputs)
    return counted
"""


def launch(folder, *arguments, **environment):
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    return subprocess.run(
        [*launcher, "-m", "faceaudit", *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"} | environment,
        capture_output=True,
        text=True,
        timeout=200,
    )


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


@pytest.fixture
def audit(world, tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING)
    given = ["--model", "counting:build", "--trust-model", "--size", 64, "--labels", world / "labels.csv"]
    given += ["--attack-set", world / "attack-sets" / "eyeglasses", "--max-leakage", 0.3, "--json", "-"]
    return lambda **environment: launch(
        tmp_path, "infer", *given, MODEL=str(world / "target.safetensors"), **environment
    )


def test_infer_is_split_reported_once_and_equal_to_one_process(audit, world, tmp_path):
    run = audit()
    alone = infer(
        world / "target.safetensors",
        world / "attack-sets" / "eyeglasses",
        labels=world / "labels.csv",
        precision="float32",
    )
    stored = json.loads(run.stdout)
    assert [finding["accuracy"] for finding in stored["findings"]] == [
        finding.accuracy for finding in alone.findings
    ]
    assert (stored["verdict"], run.returncode) == ("fail", 1)
    # Each also tries the model on one picture.
    assert [len((tmp_path / f"seen{rank}").read_text()) for rank in (0, 1)] == [101, 101]


def test_a_killed_worker_ends_the_run_with_no_result(audit):
    run = audit(DIES="1")
    assert (run.returncode, run.stdout) == (1, "")


def test_train_is_shared_and_writes_one_model(world, tmp_path):
    run = launch(
        tmp_path,
        "train",
        "--data",
        world / "ids",
        "--out",
        "m.safetensors",
        "--arch",
        "small-cnn",
        "--epochs",
        6,
        "--learning-rate",
        0.01,
    )
    assert (run.returncode, run.stdout.count("Wrote")) == (0, 1), run.stderr
    assert (
        infer(tmp_path / "m.safetensors", world / "attack-sets" / "hair_color", labels=world / "labels.csv")
        .findings[0]
        .accuracy
        > 0.8
    )


def test_a_command_that_cannot_be_split_says_so(cli, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", "2")
    run = cli("check")
    assert (run.exit_code, "runs in one process" in run.stderr) == (2, True)
