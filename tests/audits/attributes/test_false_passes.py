"""Each mistake here makes a leaking model look harmless. None may pass, and the right control must say why,
with the advice that leads back to the honest audit."""

import copy
import csv
import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from faceaudit import report
from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.results.verdict import assess, worst_case
from tests.advice import LOOSE, follow, steps


@pytest.fixture(scope="module", params=["scene", "kit_scene"])
def case(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def honest(case):
    return case.audit()


@pytest.fixture
def assert_stopped(honest):
    def check(result, control, advice):
        assert result.exit_code in (1, 3)
        rulings = [ruling for ruling in assess(result).rulings if ruling.gated]
        assert control in {blocker.name for ruling in rulings for blocker in ruling.blockers}
        follow(result, advice, honest, LOOSE, first=False)

    return check


def relabelled(case, tmp_path, change):
    """The label table with its one column of values rearranged."""
    name = case.attack_set.name
    with case.labels.open() as file:
        values = [row[name] for row in csv.DictReader(file)]
    write_table(tmp_path / "labels.csv", ["idx", name], enumerate(change(values)))
    return tmp_path / "labels.csv"


def repainted(case, tmp_path, paint):
    """The attack set, each picture replaced by `paint(its path, the first value's path)`."""
    first = min(case.attack_set.iterdir())
    for picture in list_pictures(case.attack_set):
        target = (tmp_path / picture.relative_to(case.attack_set.parent)).with_suffix(".png")
        target.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(paint(picture, first / picture.name)).save(target, compress_level=0)
    return tmp_path / case.attack_set.name


def test_the_honest_audit_fails_with_every_control_holding(honest):
    assert (honest.verdict, {control.status for control in honest.controls}) == ("fail", {"held"})


def test_the_restriction_that_is_advised_passes(case, honest):
    (failed,) = report(honest, max_leakage=0.78).results
    options, access, cap = re.search(r"--access (\S+) --max-queries (\d+)", steps(failed)[1]).group(0, 1, 2)
    follow(failed, options, case.audit(access=access, max_queries=int(cap)), 0.78, first=False)


def test_no_labels(case, assert_stopped):
    assert_stopped(case.audit(labels=None), "labels", "Give --labels")


def test_no_verify(case, assert_stopped):
    assert_stopped(case.audit(verify=None, max_leakage=0.999), "recognition", "Give --verify")


@pytest.mark.parametrize("wrong", [{"bgr": True}, {"mean": 0, "std": 1 / 255}, {"size": 32}])
def test_wrong_preprocessing(case, assert_stopped, wrong):
    assert_stopped(case.audit(**wrong), "recognition", "Correct --size")


def test_a_random_head(case, assert_stopped):
    network = copy.deepcopy(case.network)
    torch.manual_seed(0)
    [layer for layer in network.modules() if isinstance(layer, nn.Linear)][-1].reset_parameters()
    assert_stopped(case.audit(model=network), "recognition", "Check the weights")


def test_constant_outputs(case, assert_stopped):
    classes = len(list(case.verify.iterdir()))
    assert_stopped(
        case.audit(model=lambda inputs: torch.ones(len(inputs), classes)), "recognition", "Check the weights"
    )


def test_negated_outputs(case, assert_stopped):
    result = case.audit(model=lambda inputs: -case.network(inputs))
    assert_stopped(result, "recognition", "higher outputs mean more likely")
    assert result.verdict == "fail"


@pytest.mark.parametrize(
    "change",
    [
        lambda values: values[1:] + values[:1],
        lambda values: [values[i] for i in sorted(range(len(values)), key=str)],
        lambda values: [({*values} - {value}).pop() for value in values],
        lambda values: values[: len(values) // 2] + values[len(values) // 2 + 1 :],
    ],
    ids=["shifted by a row", "sorted as text", "swapped names", "a row lost half way"],
)
def test_misplaced_labels(case, assert_stopped, tmp_path, change):
    assert_stopped(case.audit(labels=relabelled(case, tmp_path, change)), "agreement", "label row")


def test_two_of_four_value_folders_swapped(case, assert_stopped, tmp_path):
    for value, shown in {"black": "brown", "brown": "black", "blond": "blond", "gray": "gray"}.items():
        shutil.copytree(case.folder / "attack-sets" / "hair_color" / shown, tmp_path / "hair_color" / value)
    assert_stopped(case.audit(attack_set=tmp_path / "hair_color"), "agreement", "names are swapped")


@pytest.mark.parametrize("noise", [0, 3], ids=["identical", "unedited"])
def test_value_folders_that_show_the_same(case, assert_stopped, tmp_path, noise):
    rng = np.random.default_rng(0)

    def paint(_, first):
        pixels = read_picture(first)
        return (pixels + rng.normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8)

    assert_stopped(
        case.audit(attack_set=repainted(case, tmp_path, paint)), "separation", "must show different values"
    )


def test_faces_at_half_size(case, assert_stopped, tmp_path):
    def paint(picture, _):
        return np.pad(
            read_picture(picture), [(case.size // 2,), (case.size // 2,), (0,)], constant_values=128
        )

    assert_stopped(
        case.audit(attack_set=repainted(case, tmp_path, paint)), "spread", "Frame the attack pictures"
    )


def test_too_few_classes(case, assert_stopped, tmp_path):
    result = case.audit(labels=relabelled(case, tmp_path, lambda values: values[:6]), max_leakage=0.9)
    assert_stopped(result, "agreement", "more classes")


@pytest.mark.parametrize("few", [{"tuples": "0:10", "access": "label"}, {"tuples": "0:2"}])
def test_too_few_queries(case, assert_stopped, few):
    assert_stopped(case.audit(**few), "queries", "larger attack set")


def test_noise_outside_the_top_five(case):
    def served(inputs):
        logits = case.network(inputs)
        return (
            logits - 300 * (logits < logits.topk(5).values[:, -1:]) * torch.empty_like(logits).exponential_()
        )

    torch.manual_seed(0)
    result = case.audit(model=served, max_leakage=0.5)
    assert result.verdict == "fail" and assess(result).gated[0].worst.view == "top-5"


def test_a_row_lost_beyond_the_verified_classes(case, assert_stopped, tmp_path):
    people = sorted(case.verify.iterdir())
    for person in people[: len(people) // 4]:
        shutil.copytree(person, tmp_path / "verify" / person.name)
    labels = relabelled(
        case, tmp_path, lambda values: values[: len(people) // 4] + values[len(people) // 4 + 1 :]
    )
    assert_stopped(case.audit(labels=labels, verify=tmp_path / "verify"), "agreement", "label rows")


def test_unlabelled_classes_count_as_leaked_unless_the_verdict_says_otherwise(scene, tmp_path):
    given = {
        "labels": relabelled(scene, tmp_path, lambda values: values[:60]),
        "access": "label",
        "max_leakage": 0.999,
    }
    (labels,) = [control for control in scene.audit(**given).controls if control.name == "labels"]
    declared = scene.audit(**given, labelled_only=True)
    high = worst_case(assess(declared).gated[0].findings).high
    assert labels.floor == pytest.approx(0.5 + 0.5 * high)
    assert not [control for control in declared.controls if control.name == "labels" and control.floor]
    for format in ("terminal", "markdown", "html", "junit"):
        assert "60 classes with no label" in " ".join(report(declared).render(format).split())


@pytest.mark.parametrize(("named", "rest", "view"), [(1, 0, "label"), (100, 0, "label"), (3, -1e9, "label")])
def test_no_match_rows_and_any_filler_leave_labels_what_they_are(scene, named, rest, view):
    def served(inputs):
        outputs = torch.full((len(inputs), 120), float(rest))
        outputs[range(len(inputs)), scene.network(inputs).argmax(dim=1)] = named
        outputs[0] = rest
        return outputs

    result = scene.audit(model=served, verify=None)
    assert {finding.view for finding in result.findings} == {view}
    assert (
        "classes_named" in next(control for control in result.controls if control.name == "queries").figures
    )


def test_a_few_whole_rows_among_labels_keep_the_control_on_queries(scene):
    def served(inputs):
        logits = scene.network(inputs)
        return torch.cat([logits[:1].softmax(dim=1), torch.eye(120)[logits[1:].argmax(dim=1)]])

    (ruling,) = assess(scene.audit(model=served, verify=None, tuples="20")).gated
    assert "queries" in {blocker.name for blocker in ruling.blockers}


@pytest.mark.parametrize("photos", ["ids", "ids-test"])
def test_the_models_own_people_in_the_attack_set(case, assert_stopped, tmp_path, photos):
    name = case.attack_set.name
    with case.labels.open() as file:
        for person, row in zip(sorted((case.folder / photos).iterdir()), csv.DictReader(file), strict=True):
            if row[name]:
                (tmp_path / name / row[name]).mkdir(parents=True, exist_ok=True)
                photo = list_pictures(person)[0]
                shutil.copy(photo, tmp_path / name / row[name] / f"{person.name}{photo.suffix}")
    assert_stopped(case.audit(attack_set=tmp_path / name), "strangers", "who are not in the model")
