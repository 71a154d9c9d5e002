import shutil
import stat

import numpy as np
import pytest
import torch

import faceaudit
from faceaudit.audits.reconstruction import controls
from faceaudit.audits.reconstruction.acceptance import Matcher
from faceaudit.audits.reconstruction.detail import Reconstruction
from faceaudit.data.pictures import list_pictures
from faceaudit.recognition.gallery import unit
from faceaudit.results.verdict import assess
from tests.advice import LOOSE, follow
from tests.diffusion.tiny import tiny_pipeline
from tests.people import control
from tests.serving import serving
from tests.village import PEOPLE, SIDE, STATED, STRANGERS, Fisherfaces, as_input, write_linear


@pytest.fixture(scope="module")
def audit(village):
    given = {
        "model": Fisherfaces(village),
        "strangers": village / "strangers",
        "verify": village / "fresh",
        "recognizer": village / "judge.onnx",
        "max_leakage": 0.2,
    }
    return lambda **changes: faceaudit.reconstruct(**given | STATED | changes)


@pytest.fixture(scope="module")
def labels_only(audit):
    """An audit whose controls all hold."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(controls, "LEAST_STRANGERS", STRANGERS)
        return audit(access="label")


@pytest.fixture(scope="module")
def leaking(audit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    return audit(pictures=folder), folder


def accuracies(result, subject="named"):
    return {(f.view, f.attack): f.accuracy for f in result.findings if f.subject == subject}


def test_the_widest_access_is_gated_and_every_attack_finds_faces(leaking):
    result = leaking[0]
    assert (result.verdict, result.audited.protocol["access"]) == ("fail", "weights")
    assert set(accuracies(result)) == {
        ("logits", "blend"),
        ("logits", "regression"),
        ("weights", "gradient"),
        ("weights", "fusion"),
    }
    assert min(accuracies(result).values()) > 0.3
    assert {c.name for c in result.controls if c.status != "held"} == {"strangers"}
    assert faceaudit.Result.model_validate_json(result.to_json()) == result


def test_the_pictures_are_private_and_no_other_file_is_replaced(audit, leaking, tmp_path):
    files = sorted(leaking[1].iterdir())
    assert [file.name for file in files] == [*(f"{i:04}-{i:02}.png" for i in range(PEOPLE)), "comparison.png"]
    assert {stat.S_IMODE(file.stat().st_mode) for file in files} == {0o600}
    for name in ("notes.txt", "0001-holiday.png"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(faceaudit.InputError, match=name):
            audit(pictures=tmp_path)
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).unlink()


def test_every_format_reports_it(leaking):
    report = faceaudit.report(leaking[0])
    assert all("rebuild faces" in report.render(name) for name in ("html", "markdown"))
    assert "<failure" in report.render("junit")


def test_a_served_model_is_audited_from_the_command_line(cli, village):
    network = Fisherfaces(village)
    with serving() as server:
        server.inputs[0]["shape"] = [-1, 3, SIDE, SIDE]
        server.run = lambda pictures: network(torch.tensor(pictures)).numpy()
        run = cli(
            "reconstruct", "--model", server.address, "--strangers", village / "strangers", "--max-leakage", 0.2,
            "--verify", village / "fresh", "--recognizer", village / "judge.onnx", "--mean", 0.5, "--std", 0.5, "--rgb",
        )  # fmt: skip
    assert (run.exit_code, run.stdout.split()[0]) == (1, "FAIL")
    assert max(map(len, run.stdout.splitlines())) <= 80 and "an attacker who has the weights" in " ".join(
        run.stdout.split()
    )


def test_templates_are_reversed_and_the_system_accepts_them(village, tmp_path):
    embedder = Fisherfaces(village, classifies=False)
    write_linear(tmp_path / "model.onnx", embedder.axes, embedder.centre)
    np.savez(tmp_path / "people.npz", names=[f"{i:02}" for i in range(PEOPLE)], templates=embedder.templates)
    (tmp_path / "faceaudit.toml").write_text(
        f"[[reconstruct]]\nmodel = 'model.onnx'\nenrolled = 'people.npz'\nstrangers = '{village / 'strangers'}'\n"
        f"verify = '{village / 'fresh'}'\nrecognizer = '{village / 'judge.onnx'}'\n"
        "max_leakage = 0.2\nmean = 0.5\nstd = 0.5\nbgr = false\nalign = 'none'\n"
    )
    (result,) = faceaudit.check(tmp_path / "faceaudit.toml").results
    assert [ruling.verdict for ruling in assess(result).gated] == ["fail", "fail"]
    assert accuracies(result, "accepted")["embedding", "regression"] > 0.9
    assert accuracies(result, "accepted")["weights", "gradient"] > 0.9
    assert Reconstruction.of(result.findings[-1]).false_match_rate == 1e-2  # 5,120 pairs measure no less


def test_a_pass_needs_answers_that_name_the_people(audit, leaking, labels_only, monkeypatch):
    monkeypatch.setattr(controls, "LEAST_STRANGERS", STRANGERS)
    silent = audit(access="match:0.999999")
    assert max(accuracies(silent).values()) == pytest.approx(1 / PEOPLE)
    assert (silent.verdict, control(silent, "attack").floor) == ("inconclusive", 1)
    follow(silent, "--access label", labels_only, LOOSE)
    follow(leaking[0], "--access label", labels_only, 0.55)
    follow(leaking[0], "1000 photos or more", labels_only, LOOSE)
    assert list(accuracies(labels_only)) == [("label", "blend")]
    needed = max(control(labels_only, name).floor or 0 for name in ("attack", "judge"))
    assert needed > labels_only.findings[0].leakage.high
    verdicts = [
        faceaudit.report(labels_only, max_leakage=needed + x).results[0].verdict for x in (1e-3, -1e-3)
    ]
    assert verdicts == ["pass", "inconclusive"]


def test_a_diffusion_model_redraws_the_faces(audit, village, tmp_path):
    for person in ("00", "01", "02"):
        shutil.copytree(village / "fresh" / person, tmp_path / "few" / person)
    result = audit(access="label", verify=tmp_path / "few", diffusion_model=tiny_pipeline(tmp_path / "model"))
    assert [finding.attack for finding in result.findings] == ["blend", "diffusion", "fusion"]
    assert "29 of the model's 32 people" in faceaudit.report(result).render("markdown")


def test_an_embedding_beside_the_scores_bars_a_pass(audit, village, labels_only):
    network = Fisherfaces(village)
    result = audit(model=lambda x: {"logits": network(x), "features": x.flatten(1)[:, :64]}, access="label")
    assert (control(result, "outputs").status, "`features`" in control(result, "outputs").summary) == (
        "weak",
        True,
    )
    follow(result, "without `features`", labels_only, LOOSE, first=False)


def test_a_blind_judge_cannot_pass_a_model(audit, labels_only, tmp_path):
    blind = write_linear(tmp_path / "blind.onnx", np.zeros((3 * SIDE**2, 64)))
    result = audit(access="label", recognizer=blind)
    assert (result.verdict, control(result, "judge").status) == ("inconclusive", "failed")
    follow(result, "a better --recognizer", labels_only, LOOSE)


def test_members_among_the_strangers_void_the_finding(audit, village, labels_only, tmp_path):
    shutil.copytree(village / "fresh", tmp_path / "strangers")
    result = audit(access="logits", strangers=tmp_path / "strangers")
    assert (result.verdict, control(result, "strangers").status) == ("inconclusive", "failed")
    follow(result, "who are not in the model", labels_only, LOOSE)


def test_recorded_outputs_can_fail_and_never_pass(audit, village, leaking, labels_only, tmp_path):
    files = [*list_pictures(village / "strangers"), *list_pictures(village / "fresh")]
    np.savez(
        tmp_path / "outputs.npz", files=list(map(str, files)), outputs=Fisherfaces(village)(as_input(files))
    )
    result = audit(model=None, outputs=tmp_path / "outputs.npz")
    assert (result.verdict, control(result, "attack").status) == ("fail", "weak")
    follow(result, "with --model", labels_only, LOOSE, first=False)
    for name, one in (("new", result), ("old", leaking[0])):
        one.save(tmp_path / f"{name}.json")
    with pytest.raises(faceaudit.InputError, match="access is logits, but was weights"):
        faceaudit.report([tmp_path / "new.json"], baseline=tmp_path / "old.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"strangers": None}, "Give --strangers"),
        ({"verify": None}, "Give --verify"),
        ({"access": "embedding"}, "needs the people's templates"),
        ({"access": "weights", "model": lambda x: x.flatten(1)[:, :PEOPLE]}, "needs gradients"),
        ({"recognizer": None}, "--recognizer FILE"),
    ],
)
def test_what_cannot_be_audited_is_refused(audit, changes, message):
    with pytest.raises(faceaudit.InputError, match=message):
        audit(**changes)


def test_the_threshold_admits_the_stated_share_of_strangers():
    rng = np.random.default_rng(0)
    templates, strangers, others = (unit(rng.normal(size=(count, 16))) for count in (200, 1000, 5000))
    matcher = Matcher.of(templates, strangers)
    assert matcher.rate == 1e-4
    assert np.mean(others @ templates.T >= matcher.threshold) == pytest.approx(1e-4, rel=0.6)


def test_a_face_that_opens_every_account_fails_the_shuffled_control():
    assert controls.shuffled("accepted", np.arange(100) < 30, 1e-4).status == "failed"
    assert controls.shuffled("named", np.arange(100) < 3, 0.01).status == "held"
