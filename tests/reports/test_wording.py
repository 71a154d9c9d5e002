"""Every audit's report over its edge cases: it reads as English, and fits a screen."""

import io
import re
from copy import replace

import pytest
from rich.console import Console
from typer.main import get_command

from faceaudit import Gate, Result, Waiver, report
from faceaudit.cli.main import app
from faceaudit.reports.terminal import show
from faceaudit.results.findings import Exposure, Interval, ReleaseSummary
from faceaudit.results.result import Input
from faceaudit.results.verdict import judge
from tests.samples import control, finding, named, result

AUDITS = ("infer", "membership", "reconstruct", "repair", "redact-test")
GARBLED = {
    r"\b(all|none of) the[,.]": "it was all the, a leakage",
    r"\bNone\b(?![,. ])|\b(nan|inf)\b|-0\.00\b": "leakage -0.00",
    r"(?<![\d.,-])(\d+\.\d+%?) to \1(?!\d)": "from 0.42 to 0.42",
    r"(?<![\d.,-])1 (other )?(classes|people|(file|picture|video|face|photo|tuple|line)s)\b": "The 1 classes",
    r"(0\.\d+), (over|around) the limit of \1\b": "at least 0.25, over the limit of 0.25",
    r"\.\.|\(\)|: \.": "It names: .",
}
OPTIONS = {flag for one in get_command(app).commands.values() for p in one.params for flag in p.opts}


def screen(*results):
    show(Console(file=(shown := io.StringIO()), width=200), results)
    lines = shown.getvalue().splitlines()
    assert len(lines) <= 50 and max(map(len, lines)) <= 80
    return " ".join(shown.getvalue().split())


def read(result):
    text = report(result).render("markdown").replace("\\", "")
    for pattern, example in GARBLED.items():
        assert re.search(pattern, example) and not re.search(pattern, text)
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= OPTIONS
    assert "What to do next" in screen(result)
    return text


@pytest.fixture(scope="module", params=AUDITS)
def audited(request, world):
    return Result.load(world / f"{request.param}.json")


@pytest.mark.parametrize(
    ("share", "low", "high", "limit"),
    [
        (0, -0.001, 0, 0),
        (1, 1, 1, 0.25),
        (0.5, 0.2501, 0.2502, 0.25),
        (0.999, 0.1, 1, 0.9),
        (0.001, 0, 0.1, None),
    ],
)
def test_extreme_figures(audited, share, low, high, limit):
    figures = {"accuracy": share, "leakage": Interval(value=(low + high) / 2, low=low, high=high)}
    changed = replace(audited, findings=[replace(one, **figures) for one in audited.findings])
    if repair := changed.repair:
        before = [replace(one, **figures) for one in repair.before]
        changed = replace(
            changed, repair=replace(repair, before=before, recognition_after=repair.recognition_before)
        )
    read(judge(changed, Gate(max_leakage=limit)))


def test_no_gate_a_baseline_a_waiver_and_controls_that_all_fail(audited):
    assert "a measurement and not a pass" in read(audited)
    read(report(audited, baseline=audited).results[0])
    subjects = {one.subject for one in audited.findings}
    waivers = [
        Waiver(subject=one, reason="For now.", until=f"{year}-01-01")
        for one in subjects
        for year in (2000, 2999)
    ]
    read(judge(audited, Gate(max_leakage=0.01, waivers=waivers)))
    broken = replace(audited, controls=[replace(one, status="failed") for one in audited.controls])
    read(judge(broken, Gate(max_leakage=0.5)))


@pytest.mark.parametrize("name", AUDITS[:4])
def test_an_embedding_model_has_no_logits(world, name):
    stored = Result.load(world / f"{name}.json")
    inputs = [*stored.audited.inputs, Input(role="enrolled", name="people", sha256=None)]
    enrolled = judge(replace(stored, audited=replace(stored.audited, inputs=inputs)), Gate(max_leakage=0.1))
    assert not re.search("logits|probabilit", read(enrolled) + report([enrolled, enrolled]).render("junit"))
    assert "logits" in {one.view for one in enrolled.findings}


@pytest.mark.parametrize("view", ["weights", "probabilities", "top-1", "top-5", "label", "match:0.4"])
@pytest.mark.parametrize("limit", [0.1, 0.9])
def test_every_level_of_access(view, limit):
    read(result(finding(0.5, 0.6, view=view), gate=limit, protocol={"access": view, "max_queries": 20}))


@pytest.mark.parametrize("count", [0, 1, 2])
def test_a_release_of_very_few_files(count):
    counts = dict.fromkeys(
        ("videos", "faces", "still_detectable", "checked", "sample", "sample_missed"), count
    )
    release = ReleaseSummary(pictures=1, kept=0, uncovered=0, same_detector=None, **counts)
    read(result(gate=0.5, release=release))


def test_a_crowded_report_keeps_its_worst_rows_and_its_first_step():
    many = [finding(0.1, 0.2, f"attribute {n}") for n in range(60)]
    failed = result(*many, finding(0.8, 0.9, "the last"), gate=0.3)
    assert re.search(
        r"the last \S+ 0.85 \(0.80 to 0.90\) fail And \d+ more.*faceaudit repair", screen(failed)
    )
    exposure = Exposure(kind="text", pictures=1, summary="Text is legible.", remedy="Cover the text.")
    others = [result(named(0.1, 0.2), gate=0.3, controls=[control("weak")], name=f"{n}") for n in range(20)]
    shown = screen(*others, result(named(0.1, 0.2), gate=0.3, exposures=[exposure]))
    assert all(words in shown for words in ("exposure: text", "Cover the text.", "For the detail"))


def test_several_audits_fit_one_screen(world):
    results = report([world / f"{name}.json" for name in AUDITS], max_leakage=0.1).results
    assert screen(*results).startswith("FAIL 5 audits")
