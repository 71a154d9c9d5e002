"""An audit is its own file and one row of `AUDIT_KINDS`."""

import json
from pathlib import Path

import numpy as np
import pytest

import faceaudit
from faceaudit.results.kinds import AUDIT_KINDS
from tests.extending.toy_audit import Tosses, coins


@pytest.fixture(autouse=True)
def plugged_in(monkeypatch, tmp_path):
    monkeypatch.setitem(AUDIT_KINDS, "coins", "tests.extending.toy_audit:KIND")
    monkeypatch.chdir(tmp_path)
    for name, right in (("blind.txt", 200), ("peeked.txt", 380)):
        np.savetxt(name, np.arange(400) < right)


def check(cli, settings, *options):
    Path("faceaudit.toml").write_text(f"[[coins]]\n{settings}\n")
    return cli("check", *options)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ('guesses = "blind.txt"', 0),
        ('guesses = "peeked.txt"', 1),
        ('guesses = "blind.txt"\nfair = false', 3),  # its required control is missing
        ('gueses = "blind.txt"', 2),
    ],
)
def test_it_is_gated_by_check(cli, settings, code):
    assert check(cli, f"{settings}\nmax_leakage = 0.25").exit_code == code


def test_its_result_is_stored_with_its_detail_and_serves_as_a_baseline(cli):
    coins(guesses="blind.txt", patient=True).save("old.json")
    assert json.loads(Path("old.json").read_text())["findings"][0]["tosses"] == {"right": 200}
    assert faceaudit.Result.load("old.json").findings[0].detail == Tosses(right=200)
    assert check(cli, 'guesses = "blind.txt"\nbaseline = "old.json"').exit_code == 0
    assert check(cli, 'guesses = "peeked.txt"\nbaseline = "old.json"').exit_code == 1
    with pytest.raises(faceaudit.InputError, match="patient is False, but was True"):
        faceaudit.report(coins(guesses="blind.txt"), baseline="old.json")


@pytest.mark.parametrize("suffix", ["txt", "md", "html", "xml"])
def test_it_has_every_report_format_and_replaces_its_own_reports(cli, suffix):
    for _ in range(2):
        run = check(cli, 'guesses = "peeked.txt"\nmax_leakage = 0.25', "--report", f"report.{suffix}")
        assert run.exit_code == 1, run.stderr
    text = Path(f"report.{suffix}").read_text()
    assert all(
        part in text for part in ("Coin audit of peeked.txt", "380 guesses were right.", "Tosses", "0.90")
    )
    assert ("<svg" in text) == (suffix == "html")
