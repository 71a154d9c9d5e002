"""Two real processes on loopback, under a launcher."""

import multiprocessing
import os
import runpy
import signal
import sys
from types import SimpleNamespace

import pytest

TORCHRUN = "torch.distributed.run"
OPTIONS = ["--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2", "--monitor-interval=0.05"]

# Importing these takes longer than any job here, so torchrun is forked from a process that has them already.
PRELOADED = ["torch.distributed.launcher.api", "accelerate", "faceaudit.audits.attributes.audit"]
PRELOADED_IF_USED = ["torch._dynamo", "diffusers.models.unets", "transformers.models.clip.modeling_clip"]

# Runs faceaudit and counts each process's calls of one function. The second process can be killed at its nth.
WORKER = """
import os, pkgutil, signal, sys
from faceaudit.cli.main import main

owner, _, name = os.environ["WATCHED"].rpartition(".")
owner = pkgutil.resolve_name(owner)
real = getattr(owner, name)

def watched(*arguments, **keywords):
    with open("calls" + os.environ["RANK"], "a") as file:
        if os.environ["RANK"] == "1" and file.tell() + 1 >= float(os.environ["KILLED_AT"]):
            os.kill(os.getpid(), signal.SIGKILL)
        file.write("x")
    return real(*arguments, **keywords)

setattr(owner, name, watched)
main()
"""


def launch(folder, *arguments, watched, killed_at=None, fresh=False):
    """The finished launcher. Its `calls` are how often each process called the function `watched`.

    With `fresh`, each worker is a new interpreter, as a user's is, and not a fork.
    """
    if sys.platform != "linux":
        pytest.skip("names Linux's loopback interface")
    (folder / "worker.py").write_text(WORKER)
    settings = {"GLOO_SOCKET_IFNAME": "lo", "WATCHED": watched, "KILLED_AT": str(killed_at or "inf")}
    forked = [] if fresh else ["--start-method=fork", "--run-path"]
    command = [*OPTIONS, *forked, "worker.py", *map(str, arguments)]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*PRELOADED, *(name for name in PRELOADED_IF_USED if name in sys.modules)])
    launcher = context.Process(target=_torchrun, args=(folder, command, os.environ | settings))
    launcher.start()
    launcher.join(200)
    if launcher.is_alive():
        os.killpg(launcher.pid, signal.SIGKILL)
        pytest.fail("The launcher did not finish.")
    return SimpleNamespace(
        returncode=launcher.exitcode,
        stdout=(folder / "stdout").read_text("utf-8"),
        stderr=(folder / "stderr").read_text("utf-8"),
        calls=[len(file.read_text()) for file in sorted(folder.glob("calls?"))],
    )


def _torchrun(folder, command, environment):
    os.setpgrp()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in enumerate(("stdout", "stderr"), 1):
        with (folder / name).open("w") as file:
            os.dup2(file.fileno(), descriptor)
    sys.argv[1:] = command
    runpy.run_module(TORCHRUN, run_name="__main__")
