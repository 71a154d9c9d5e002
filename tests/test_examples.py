import runpy
import shutil
import subprocess
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("script", ["audit_model.py", "audit_redaction.py"])
def test_the_scripts_fail_the_demos_leaks(small_world, monkeypatch, capsys, script):
    monkeypatch.chdir(small_world)
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(EXAMPLES / script))
    assert (stop.value.code, capsys.readouterr().out.split()[0]) == (1, "FAIL")


def test_the_pytest_gate_passes_an_unchanged_model(world, monkeypatch):
    monkeypatch.chdir(world)
    runpy.run_path(str(EXAMPLES / "test_release_gate.py"))[
        "test_the_model_leaks_no_more_than_the_last_release"
    ]()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_the_workflow_is_valid():
    run = subprocess.run(["actionlint", EXAMPLES / "github-workflow.yml"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
