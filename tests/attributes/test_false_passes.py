"""Each mistake here makes a leaking model look harmless. None may pass, and the right control must say why."""

import copy
import csv
import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures, read_picture
from faceaudit.results.verdict import assess


@pytest.fixture(params=["scene", "kit_scene"])
def case(request):
    return request.getfixturevalue(request.param)


def assert_stopped(result, control):
    assert result.exit_code in (1, 3)
    rulings = [ruling for ruling in assess(result).rulings if ruling.worst.gated]
    assert control in {blocker.name for ruling in rulings for blocker in ruling.blockers}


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


def test_the_honest_audit_fails_with_every_control_holding(case):
    result = case.audit()
    assert (result.verdict, {control.status for control in result.controls}) == ("fail", {"held"})


def test_no_labels(case):
    assert_stopped(case.audit(labels=None), "labels")


def test_no_verify(case):
    assert_stopped(case.audit(verify=None, max_leakage=0.999), "recognition")


@pytest.mark.parametrize("wrong", [{"bgr": True}, {"mean": 0, "std": 1 / 255}, {"size": 32}])
def test_wrong_preprocessing(case, wrong):
    assert_stopped(case.audit(**wrong), "recognition")


def test_a_random_head(case):
    network = copy.deepcopy(case.network)
    torch.manual_seed(0)
    [layer for layer in network.modules() if isinstance(layer, nn.Linear)][-1].reset_parameters()
    assert_stopped(case.audit(model=network), "recognition")


def test_constant_outputs(case):
    classes = len(list(case.verify.iterdir()))
    assert_stopped(case.audit(model=lambda inputs: torch.ones(len(inputs), classes)), "recognition")


def test_negated_outputs(case):
    result = case.audit(model=lambda inputs: -case.network(inputs))
    assert_stopped(result, "recognition")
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
def test_misplaced_labels(case, tmp_path, change):
    assert_stopped(case.audit(labels=relabelled(case, tmp_path, change)), "agreement")


def test_two_of_four_value_folders_swapped(case, tmp_path):
    for value, shown in {"black": "brown", "brown": "black", "blond": "blond", "gray": "gray"}.items():
        shutil.copytree(case.folder / "attack-sets" / "hair_color" / shown, tmp_path / "hair_color" / value)
    assert_stopped(case.audit(attack_set=tmp_path / "hair_color"), "agreement")


@pytest.mark.parametrize("noise", [0, 3], ids=["identical", "unedited"])
def test_value_folders_that_show_the_same(case, tmp_path, noise):
    rng = np.random.default_rng(0)

    def paint(_, first):
        pixels = read_picture(first)
        return (pixels + rng.normal(0, noise, pixels.shape)).clip(0, 255).astype(np.uint8)

    assert_stopped(case.audit(attack_set=repainted(case, tmp_path, paint)), "separation")


def test_faces_at_half_size(case, tmp_path):
    def paint(picture, _):
        return np.pad(
            read_picture(picture), [(case.size // 2,), (case.size // 2,), (0,)], constant_values=128
        )

    assert_stopped(case.audit(attack_set=repainted(case, tmp_path, paint)), "spread")


def test_too_few_classes(case, tmp_path):
    result = case.audit(labels=relabelled(case, tmp_path, lambda values: values[:6]), max_leakage=0.9)
    assert_stopped(result, "agreement")


@pytest.mark.parametrize("few", [{"tuples": "0:10", "access": "label"}, {"tuples": "0:2"}])
def test_too_few_queries(case, few):
    assert_stopped(case.audit(**few), "queries")
