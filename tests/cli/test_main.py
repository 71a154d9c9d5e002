import os
import subprocess
import sys

import pytest

from tests.samples import finding, result

COMMAND = [sys.executable, "-m", "faceaudit"]


@pytest.mark.parametrize(
    ("stop", "code"),
    [(ZeroDivisionError("x"), 2), (MemoryError(), 2), (SystemExit(0), 2), (KeyboardInterrupt(), 130)],
)
def test_a_crash_is_never_a_verdict(cli, monkeypatch, tmp_path, stop, code):
    def crash(*arguments, **keywords):
        raise stop

    monkeypatch.setattr("faceaudit.audits.attributes.audit.infer", crash)
    run = cli("infer", "--model", "m.pt", "--attack-set", "a", "--json", tmp_path / "r.json")
    assert (run.exit_code, run.stdout, list(tmp_path.iterdir())) == (code, "", [])
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("format", ["terminal", "markdown"])
@pytest.mark.parametrize("sink", ["closed pipe", "full disk"])
def test_output_that_goes_nowhere_is_not_a_pass(tmp_path, format, sink):
    result(finding(0.1, 0.2), gate=0.3).save(tmp_path / "r.json")
    if sink == "closed pipe":
        reading, writing = os.pipe()
        os.close(reading)
    elif os.access("/dev/full", os.W_OK):
        writing = os.open("/dev/full", os.O_WRONLY)
    else:
        pytest.skip("needs /dev/full")
    run = subprocess.run(
        [*COMMAND, "report", tmp_path / "r.json", "--format", format], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert run.returncode == 2
    assert b"Traceback" not in run.stderr


def test_help_and_report_import_nothing_heavy(tmp_path):
    result(finding(0.1, 0.2)).save(tmp_path / "r.json")
    for arguments, barred in (
        (["--help"], ("numpy", "pydantic")),
        (["report", tmp_path / "r.json"], ("numpy",)),
    ):
        run = subprocess.run(
            [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True
        )
        imported = {line.rpartition("| ")[2].strip() for line in run.stderr.splitlines()}
        assert (run.returncode, "typer" in imported) == (0, True)
        assert not imported & {"torch", *barred}


@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        (["--size", "big"], "--size"),
        (["--mean", "127.5"], "Divide"),
        (["--std", "0"], "above 0"),
        (["--access", "top-0"], "--access"),
        (["--precision", "half"], "--precision"),
        (["--device", "tpu"], "--device cpu"),
        (["--max-leakage", "25"], "out of range"),
        (["--report", "r.pdf"], ".html"),
        (["--per-class", "-"], "personal data"),
        (["--json", "same", "--per-class", "same"], "same name"),
        (["--labels", "gone.csv"], "gone.csv does not exist"),
        (["--outputs", "o.npz"], "one thing to audit"),
    ],
)
def test_a_bad_option_is_exit_2_with_a_remedy(cli, world, extra, cause):
    run = cli("infer", "--model", world / "target.safetensors", "--attack-set", world / "attack-sets", *extra)
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr


def test_a_failed_audit_of_one_attribute_is_short(cli, world, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(world)
    given = (
        "--model target.safetensors --attack-set attack-sets/eyeglasses --labels labels.csv --verify ids-test"
    )
    run = cli("infer", *given.split(), "--max-leakage", "0.2")
    lines = run.stdout.splitlines()
    assert run.exit_code == 1 and len(lines) <= 30 and max(map(len, lines)) <= 80
