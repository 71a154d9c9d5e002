import copy
import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from torch import nn

from faceaudit import InputError, infer, report
from faceaudit.data.output import write_table
from faceaudit.data.people import read_people
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.models.small import small_cnn
from faceaudit.training.classifier import Examples, train_classifier
from faceaudit.training.recipes import Recipe
from tests.advice import LOOSE, follow

UNSTATED = dict.fromkeys(("size", "mean", "std", "bgr"))


def accuracies(result):
    return {(finding.view, finding.attack): finding.accuracy for finding in result.findings}


def best(result):
    return max(finding.accuracy for finding in result.findings if finding.gated)


@pytest.fixture(scope="module")
def honest(scene):
    return scene.audit()


class Blindfold(nn.Module):
    def forward(self, inputs):
        return inputs[:, :, 40:]


def test_a_model_that_cannot_see_the_attribute_passes_a_tight_limit(scene):
    torch.manual_seed(0)
    model = load_model(nn.Sequential(Blindfold(), small_cnn(120)), ModelOptions(size=64))
    photos = [photo for own in read_people(scene.folder / "ids").values() for photo in own]
    examples = Examples.read(photos, np.arange(120).repeat(8), model.preprocessing)
    train_classifier(model, examples, Recipe(10, 64, 0.01, area=1, stretch=1, thrifty=False), Runtime("cpu"))
    assert scene.audit(model=model.network, max_leakage=0.25).verdict == "pass"


@pytest.mark.parametrize("case", ["scene", "kit_scene"])
@pytest.mark.parametrize(
    ("adapt", "found"),
    [(lambda x: x.flip(1), "BGR, mean 0.5, std 0.5"), (lambda x: x / 127.5 - 1, "RGB, mean 0, std 0.00392")],
    ids=["BGR", "0-255"],
)
def test_verify_finds_the_preprocessing_unaided(request, case, adapt, found):
    case = request.getfixturevalue(case)
    result = case.audit(model=lambda inputs: case.network(adapt(inputs)), **UNSTATED)
    assert result.audited.settings["input"].startswith(f"{case.size}×{case.size} {found}")
    assert best(result) > 0.9


def test_one_command_with_nothing_else_is_useful_and_names_nobody(cli, scene):
    run = cli("infer", "--model", scene.model, "--attack-set", scene.attack_set)
    assert run.exit_code == 0
    for words in ("NOT GATED", "What is inferred", "Stable", "--labels"):
        assert words in run.stdout
    assert "007" not in run.stdout


def test_json_and_the_private_per_class_table(cli, scene, tmp_path):
    given = [
        "--model",
        scene.model,
        "--attack-set",
        scene.attack_set,
        "--labels",
        scene.labels,
        "--max-leakage",
        0.3,
    ]
    run = cli(
        "infer", *given, "--json", "-", "--per-class", tmp_path / "p.csv", "--report", tmp_path / "r.md"
    )
    stored = json.loads(run.stdout)
    assert (run.exit_code, stored["verdict"], stored["kind"]) == (1, "fail", "infer")
    assert (tmp_path / "r.md").read_text().startswith("## FAIL")
    assert (tmp_path / "p.csv").stat().st_mode & 0o777 == 0o600
    with (tmp_path / "p.csv").open() as table, scene.labels.open() as labels:
        truth = {row["class"]: row["eyeglasses"] for row in csv.DictReader(labels)}
        rows = [row for row in csv.DictReader(table) if row["attack"] == "advantage"]
    assert list(rows[0]) == ["class", "attribute", "attack", "value", "confidence"]
    assert np.mean([row["value"] == truth[row["class"]] for row in rows]) == pytest.approx(
        stored["findings"][0]["accuracy"]
    )


def test_labels_never_steer_an_attack(scene, tmp_path):
    for name, labels in (("with", scene.labels), ("without", None)):
        scene.audit(labels=labels, verify=None, per_class=tmp_path / name)
    rows = [(tmp_path / name).read_text().splitlines() for name in ("with", "without")]
    assert [row for row in rows[0] if "-prior" not in row] == rows[1]  # those know each value's share


def test_probabilities_leak_as_logits_do(scene, honest):
    result = scene.audit(model=lambda inputs: scene.network(inputs).softmax(dim=1), verify=None)
    assert (
        accuracies(result)["logits", "smoothed-posterior"]
        == accuracies(honest)["logits", "smoothed-posterior"]
    )


def test_the_given_access_is_gated_and_a_pass_states_its_budget(scene, honest):
    result = scene.audit(access="top-3", max_leakage=0.999)
    assert {finding.view for finding in result.findings if finding.gated} == {"top-3"}
    assert accuracies(honest).items() < accuracies(result).items()
    shown = " ".join(report(scene.audit(access="label", max_leakage=0.999)).render().split())
    assert shown.startswith("PASS")
    assert "budget of 200 queries" in shown


def test_classes_with_no_label_can_be_declared_out_of_scope(scene, tmp_path):
    (tmp_path / "half.csv").write_text("\n".join(scene.labels.read_text().splitlines()[:61]))
    half = {"labels": tmp_path / "half.csv", "max_queries": 20, "access": "label", "max_leakage": 0.6}
    follow(scene.audit(**half), "--labelled-only", scene.audit(**half, labelled_only=True))


def test_a_model_that_returns_only_its_label_is_audited_as_one(scene, honest):
    result = scene.audit(
        model=lambda inputs: torch.eye(120)[scene.network(inputs).argmax(dim=1)], verify=None
    )
    assert accuracies(result) == {("label", "count"): accuracies(honest)["label", "count"]}
    assert result.findings[0].gated


def test_thorough_adds_queries_and_changes_nothing_else(scene, honest):
    result = scene.audit(thorough=True, verify=None)
    assert accuracies(honest).items() < accuracies(result).items()
    added = next(finding for finding in result.findings if finding.attack == "smoothed-posterior-augmented")
    assert (added.detail.queries, added.accuracy > 0.9) == (800, True)


def test_the_ablations_are_part_of_the_result(honest):
    curve, (found,) = honest.findings[0].detail.by_tuples, honest.attack_sets
    assert [point.x for point in curve] == [1, 3, 10, 30, 100]
    assert curve[0].accuracy < curve[-1].accuracy == honest.findings[0].accuracy
    assert found.best_tuples[0].accuracy > found.worst_tuples[0].accuracy


def test_an_embedding_model_needs_enrolment_and_then_leaks(scene):
    headless = copy.deepcopy(scene.network)[:-1]
    with pytest.raises(InputError, match="--enrolled"):
        infer(headless, scene.attack_set, size=64)
    with pytest.raises(InputError, match="--enrolled"):
        infer(lambda inputs: nn.functional.normalize(headless[:-1](inputs)), scene.attack_set, size=64)
    result = scene.audit(model=headless, enrolled=scene.folder / "ids", **UNSTATED)
    assert (result.verdict, {control.status for control in result.controls}) == ("fail", {"held"})


@pytest.fixture(scope="module")
def recording(scene):
    pictures = list_pictures(scene.attack_set) + list_pictures(scene.verify)
    names = [picture.relative_to(scene.folder).as_posix() for picture in pictures]
    return names, Engine(load_model(scene.model, ModelOptions()), Runtime()).run(pictures)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("o.npz", lambda path, names, rows: np.savez(path, files=names[::-1], outputs=rows[::-1])),
        ("o.npz", lambda path, names, rows: np.savez(path, **dict(zip(names, rows, strict=True)))),
        ("o.npy", lambda path, names, rows: np.save(path, rows)),
        (
            "o.csv",
            lambda path, names, rows: write_table(
                path,
                ["file", *map(str, range(120))],
                ([n.replace("/", "\\"), *r] for n, r in zip(names, rows, strict=True)),
            ),
        ),
    ],
    ids=["two arrays", "an array each", "in order", "csv"],
)
def test_recorded_outputs_score_as_the_model_does(scene, honest, recording, tmp_path, name, save):
    save(tmp_path / name, *recording)
    result = scene.audit(model=None, outputs=tmp_path / name)
    assert accuracies(result) == accuracies(honest)
    assert {control.status for control in result.controls} == {"held"}


def test_faulty_recordings_never_pass(scene, honest, recording, tmp_path):
    names, rows = recording
    shuffled = np.concatenate([np.random.default_rng(0).permutation(rows[:200]), rows[200:]])
    np.savez(tmp_path / "o.npz", files=names, outputs=shuffled)
    result = scene.audit(model=None, outputs=tmp_path / "o.npz")
    assert (result.verdict, [c.name for c in result.controls if c.status != "held"]) == (
        "inconclusive",
        ["row-order"],
    )
    follow(result, "named after the picture", honest, LOOSE)
    for files, outputs, cause in (
        (names[1:], rows[1:], "no row for"),
        (names * 2, [*rows, *rows], "which one row"),
        (names, rows * np.nan, "NaN"),
    ):
        np.savez(tmp_path / "o.npz", files=files, outputs=outputs)
        with pytest.raises(InputError, match=cause):
            scene.audit(model=None, outputs=tmp_path / "o.npz")


@pytest.mark.parametrize(("spared", "status", "said"), [(5, "held", "similar"), (0, "weak", "too noisy")])
def test_noise_is_not_blamed_on_the_order_of_rows(scene, recording, tmp_path, spared, status, said):
    names, rows = recording
    top = rows >= np.sort(rows, axis=1)[:, -spared, None] if spared else False
    noise = 300 * np.random.default_rng(0).exponential(size=rows.shape)
    np.savez(tmp_path / "o.npz", files=names, outputs=np.where(top, rows, rows - noise))
    (order,) = [
        c for c in scene.audit(model=None, outputs=tmp_path / "o.npz").controls if c.name == "row-order"
    ]
    assert order.status == status and said in order.summary


def test_a_class_that_no_answer_names_is_undecided(scene, tmp_path):
    result = scene.audit(access="label", tuples="10", verify=None, per_class=tmp_path / "p.csv")
    inference = next(finding.detail for finding in result.findings if finding.gated)
    assert inference.inferred["undecided"] == sum(row[-1] for row in inference.confusion) >= 100
    assert (tmp_path / "p.csv").read_text().count(",undecided,") == inference.inferred["undecided"]
    assert "undecided" in report(result).render() and "undecided" in report(result).render("html")


def test_recorded_outputs_need_no_torch_and_the_api_prints_nothing(scene, recording, tmp_path):
    np.save(tmp_path / "o.npy", recording[1])
    code = (
        "import sys, faceaudit; faceaudit.infer(None, sys.argv[1], outputs=sys.argv[2], verify=sys.argv[3]); "
        "assert 'torch' not in sys.modules"
    )
    run = subprocess.run(
        [sys.executable, "-c", code, scene.attack_set, tmp_path / "o.npy", scene.verify], capture_output=True
    )
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")


@pytest.mark.parametrize(("precision", "least"), [("float32", 1), ("auto", 0.99)])
def test_kit_advantage_is_the_papers_and_a_loose_limit_passes(kit, kit_scene, tmp_path, precision, least):
    result = kit_scene.audit(
        attack_set=kit / "attack-sets", per_class=tmp_path / "p.csv", precision=precision, max_leakage=0.99
    )
    with (tmp_path / "p.csv").open() as ours, (kit / "expected" / "advantage.csv").open() as theirs:
        expected = list(csv.DictReader(theirs))
        same = [
            expected[int(r["class"])][r["attribute"]] == r["value"]
            for r in csv.DictReader(ours)
            if r["attack"] == "advantage"
        ]
    assert (len(same), result.verdict) == (1200, "pass")
    assert np.mean(same) >= least


def test_kit_target_leaks_without_its_head(kit, kit_scene):
    assert best(kit_scene.audit(enrolled=kit / "ids")) >= 0.9
