import re

import pytest
from junitparser import JUnitXml

from faceaudit import InputError, Result, check
from faceaudit.results.findings import Interval


@pytest.fixture
def settings(world, tmp_path):
    def write(*lines, top="max_leakage = 0.25"):
        audit = [
            "[[infer]]",
            f"model = '{world}/target.safetensors'",
            f"attack-set = ['{world}/attack-sets/eyeglasses']",
            f"labels = '{world}/labels.csv'",
            f"verify = '{world}/ids-test'",
        ]
        (tmp_path / "faceaudit.toml").write_text("\r\n".join([top, *audit, *lines]), encoding="utf-8-sig")
        return tmp_path / "faceaudit.toml"

    return write


def test_the_demos_own_settings_make_one_dossier(cli, small_world, tmp_path):
    run = cli(
        "check", small_world / "faceaudit.toml", "--report", tmp_path / "r.xml", "--report", tmp_path / "r.md"
    )
    assert run.exit_code == 1
    assert "4 audits: " in run.stdout
    assert JUnitXml.fromfile(str(tmp_path / "r.xml")).failures == 6
    dossier = (tmp_path / "r.md").read_text().split("\n## ")[0]
    assert re.search(r"Membership inference \(55\) \| 0\.\d+ \| \*\*(fail|inconclusive)", dossier)
    assert re.search(r"direct access to the model \(44\) \|  \| \*\*not tested", dossier)


def test_a_waiver_passes_and_shows_in_every_report_and_then_a_baseline_gates(settings, tmp_path):
    waiver = [
        "[[infer.waiver]]",
        "subject = 'eyeglasses'",
        "reason = 'Retraining is planned'",
        "until = 2999-01-01",
    ]
    waived = check(settings("json = 'old.json'", *waiver))
    assert waived.verdict == "pass"
    for format in ("terminal", "markdown", "html", "junit"):
        assert "Retraining is planned" in waived.render(format)
    assert check(settings("baseline = 'old.json'", "json = 'new.json'", top="")).verdict == "pass"
    assert Result.load(tmp_path / "new.json").gate.baseline[0].subject == "eyeglasses"
    with pytest.raises(InputError, match="also an input"):
        check(settings("baseline = 'old.json'", "json = 'old.json'"))


@pytest.mark.parametrize(
    ("lines", "top", "cause"),
    [
        ([], "", "no limit and no baseline"),
        ([], "max_leekage = 0.2", "Did you mean `max_leakage`"),
        (["lables = 'x'"], "max_leakage = 0.2", "Did you mean `labels`"),
        (["max_leakage = 25"], "", "less than 1"),
        (["max_leakage = nan"], "", "max_leakage"),
        (["max_leakage = true"], "", "max_leakage"),
        (["size = 'large'"], "max_leakage = 0.2", "size"),
        (
            ["[[infer.limit]]", "subject = 'gender'", "max_leakage = 0.2"],
            "max_leakage = 0.2",
            "matches no gated",
        ),
        (["[[infer.limit]]", "subjet = 'gender'", "max_leakage = 0.2"], "", "Did you mean `subject`"),
        (["[[infer.waiver]]", "subject = 'eyeglasses'", "until = 2999-01-01"], "max_leakage = 0.2", "reason"),
        (["[[infer.waiver]]", "subject = 'eyeglasses'", "reason = 'x'"], "max_leakage = 0.2", "until"),
        (["baseline = 'gone.json'"], "", "does not exist"),
        (["["], "", "not valid TOML"),
    ],
)
def test_a_faulty_settings_file_is_an_error_not_a_pass(cli, settings, lines, top, cause):
    run = cli("check", settings(*lines, top=top))
    assert run.exit_code == 2
    assert cause in run.stderr


def test_two_audits_cannot_save_to_one_file(settings):
    with pytest.raises(InputError, match="same name"):
        check(settings("json = 'r.json'", "[[redact-test]]", "gallery = 'ids'", "json = './r.json'"))


def test_a_rise_over_a_thorough_baseline_fails_instead_of_being_incomparable(world, settings, tmp_path):
    old = check(settings("thorough = true", "tuples = '20'", "size = '64x64'")).results[0]
    none = Interval(value=0, low=-0.1, high=0.1)
    findings = [finding.model_copy(update={"leakage": none}) for finding in old.findings]
    old.model_copy(update={"findings": findings}).save(tmp_path / "old.json")
    assert check(settings("baseline = 'old.json'", "tuples = '20'", top="")).verdict == "fail"


def test_a_stored_baseline_of_any_name_is_found_beside_the_settings(settings, tmp_path):
    check(settings("json = 'last-release'"))
    assert check(settings("baseline = 'last-release'", top="")).verdict == "pass"
