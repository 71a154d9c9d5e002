import pytest

from faceaudit import InputError, report
from faceaudit.results.result import Input
from tests.samples import control, finding, named, result

OLD = result(finding(0.5, 0.6))


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        (result(finding(0.55, 0.65)), "pass"),
        (result(finding(0.2, 0.3)), "pass"),
        (result(finding(0.6, 0.7)), "fail"),
        (result(finding(0.5, 0.6), controls=[control("not-run")]), "inconclusive"),
        (result(finding(0.1, 0.2), controls=[control(ceiling=0.4)]), "inconclusive"),
        (result(finding(0.5, 0.6), gate=0.3), "fail"),
    ],
)
def test_a_baseline_fails_a_rise_beyond_noise_under_the_same_controls(new, verdict):
    assert report(new, baseline=OLD).verdict == verdict


@pytest.mark.parametrize(("floor", "verdict"), [(0.9, "inconclusive"), (0.2, "pass")])
def test_too_few_queries_cannot_show_that_nothing_rose(floor, verdict):
    new = result(finding(0, 0.1), controls=[control(floor=floor)])
    assert report(new, baseline=result(finding(0, 0.1))).verdict == verdict


def test_too_few_people_cannot_show_that_nothing_rose():
    assert report(result(finding(0.1, 0.99)), baseline=result(finding(-0.5, 0.6))).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("new", "old", "why"),
    [
        (result(named(0.1, 0.2)), OLD, "redact-test"),
        (result(finding(0.5, 0.6, "age")), OLD, "it gates age"),
        (OLD, result(finding(0.5, 0.6), finding(0.5, 0.6, "age")), "the baseline gender, age"),
        (result(finding(0.5, 0.6), tuples="b"), OLD, "other pictures or tuples"),
        (result(finding(0.5, 0.6), protocol={"access": "label"}), OLD, "access is label"),
        (
            OLD,
            result(finding(0.5, 0.6), finding(0.7, 0.8, attack="stronger")),
            "only the baseline ran stronger",
        ),
        (OLD, result(finding(0.5, 0.6), controls=[control("failed")]), "controls failed"),
    ],
)
def test_results_that_are_not_comparable_are_refused(new, old, why):
    with pytest.raises(InputError, match=why):
        report(new, baseline=old)


def test_a_new_limit_needs_no_rerun_and_the_worst_verdict_is_the_exit(cli, tmp_path):
    for name, ends in (("low", (0.1, 0.2)), ("high", (0.5, 0.6))):
        result(finding(*ends), gate=0.9).save(tmp_path / f"{name}.json")
    files = sorted(tmp_path.iterdir())
    assert [cli("report", *files, "--max-leakage", x).exit_code for x in (0.6, 0.55, 0.3, 0.15)] == [
        0,
        3,
        1,
        1,
    ]
    assert cli("report", files[0], "--baseline", files[1]).exit_code == 1


def test_a_stored_verdict_is_not_trusted():
    assert (
        report(result(finding(0.5, 0.6), gate=0.3).model_copy(update={"verdict": "pass"})).verdict == "fail"
    )


def test_a_report_never_replaces_its_result(cli, tmp_path):
    OLD.save(tmp_path / "r.json")
    assert cli("report", tmp_path / "r.json", "--format", "html", "--out", tmp_path / "r.json").exit_code == 2
    assert (tmp_path / "r.json").read_text() == OLD.to_json()


def audit_of_pictures(people=100, photos=300, weights="1", **settings):
    inputs = [
        Input(role="gallery", name="g", sha256="", files=photos),
        Input(role="backbone", name="b", sha256=weights),
    ]
    found = named(0.1, 0.2).model_copy(update={"chance": 1 / people})
    return result(found, inputs=inputs, settings={"command": "deface", "backbone": "b"} | settings)


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"command": None}, "ran the tool deface"),
        ({"backbone": "tiny.pt"}, "--backbone is tiny.pt"),
        ({"weights": "2"}, "other weights"),
        ({"people": 200, "photos": 600}, "200 people"),
        ({"photos": 100}, "1.0 photos of each"),
    ],
)
def test_a_weaker_attacker_is_not_compared_with_the_baseline(change, why):
    assert report(audit_of_pictures(people=105, photos=400), baseline=audit_of_pictures()).verdict == "pass"
    with pytest.raises(InputError, match=why):
        report(audit_of_pictures(**change), baseline=audit_of_pictures())


@pytest.mark.parametrize(
    ("name", "text"),
    [("r.json", '{"case": 7, "verdict": "upheld"}'), ("r.md", "## PASS: my exam"), ("r.txt", " FAIL again")],
)
def test_a_file_that_only_resembles_an_output_is_kept(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not an earlier output"):
        (OLD if name == "r.json" else report(OLD)).save(tmp_path / name)
