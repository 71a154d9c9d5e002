"""Two real processes on loopback, under a launcher."""

import os
import subprocess
import sys

import pytest

TORCHRUN = ["torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]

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


def launch(folder, *arguments, watched, killed_at=None):
    """The finished launcher. Its `calls` are how often each process called the function `watched`."""
    if sys.platform != "linux":
        pytest.skip("names Linux's loopback interface")
    (folder / "worker.py").write_text(WORKER)
    run = subprocess.run(
        [sys.executable, "-m", *TORCHRUN, "worker.py", *map(str, arguments)],
        cwd=folder,
        env=os.environ
        | {"GLOO_SOCKET_IFNAME": "lo", "WATCHED": watched, "KILLED_AT": str(killed_at or "inf")},
        capture_output=True,
        text=True,
        timeout=200,
    )
    run.calls = [len(file.read_text()) for file in sorted(folder.glob("calls?"))]
    return run
