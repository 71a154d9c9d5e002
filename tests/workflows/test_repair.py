import re

import numpy as np
import pytest
import torch
from torch import nn

import faceaudit
from faceaudit.audits.attributes.controls.repair_cost import repair_cost
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.models.transport import applied
from faceaudit.recognition.gallery import unit
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.workflows.repair.conclusion import concluded, is_fit_to_write
from tests.advice import steps
from tests.exporting import export
from tests.snapshots import leakage


def as_onnx(network, path):
    return export(network, torch.zeros(1, 3, 64, 64), path, input_names=["x"], output_names=["y"])


@pytest.fixture
def repair(world, tmp_path):
    given = {
        "model": world / "target.safetensors", "attribute": "eyeglasses", "photos": world / "strangers",
        "from_labels": world / "strangers.csv", "labels": world / "labels.csv", "verify": world / "ids-test",
        "data": world / "ids", "out": tmp_path / "out.onnx", "size": 64, "mean": 0.5, "std": 0.5, "bgr": False,
        "align": "none",
    }  # fmt: skip
    return lambda **changes: faceaudit.repair(**given | changes)


@pytest.fixture(scope="module")
def recorded(scene, world, tmp_path_factory):
    """The embeddings of a team that cannot hand over its model."""
    folder = tmp_path_factory.mktemp("recorded")
    photos = [photo for name in ("ids", "ids-test", "strangers") for photo in list_pictures(world / name)]
    model = as_onnx(scene.network[:-2], folder / "in.onnx")
    rows = Engine(load_model(model, ModelOptions(size=64)), Runtime()).run(photos)
    np.savez(folder / "outputs.npz", files=list(map(str, photos)), outputs=rows)
    names = [photo.parent.name for photo in photos[:960:8]]
    np.savez(folder / "old.npz", names=names, templates=rows[:960].reshape(120, 8, -1).mean(axis=1))
    return {"model": None, "outputs": folder / "outputs.npz", "data": None, "enrolled": folder / "old.npz"}


def said(result):
    return " ".join(faceaudit.report(result).render().split())


def test_a_separate_audit_of_the_written_file_agrees_and_it_can_be_loaded(world):
    own = Result.load(world / "repair.json")
    again = faceaudit.infer(
        world / "repaired.safetensors",
        world / "attack-sets/eyeglasses",
        labels=world / "labels.csv",
        verify=world / "ids-test",
    )
    assert leakage(own) < 0.6 < own.repair.before[0].leakage.low
    assert leakage(again) == pytest.approx(leakage(own), abs=0.25)
    assert again.restrictions[0].recognised == pytest.approx(own.repair.recognition_after[0].rank1, abs=0.02)
    assert faceaudit.load(world / "repaired.safetensors")(torch.zeros(2, 3, 64, 64)).shape == (2, 120)
    page = faceaudit.report(own).render("html")
    assert "Leakage before and after" in page and "Settings tried: the lower right" in page
    # The table holds what new photos give, not the training photos' near-perfect score.
    assert own.repair.tried[own.repair.setting - 1].rank1 == own.repair.recognition_after[0].rank1


@pytest.mark.slow
def test_an_onnx_classifier_keeps_its_interface_and_loses_its_old_head(repair, scene, tmp_path):
    import onnx

    model = as_onnx(nn.Sequential(scene.network, nn.Softmax(1)).eval(), tmp_path / "in.onnx")
    stored, done = (
        model.read_bytes(),
        repair(model=model, attribute=["eyeglasses", "hair_color"], max_recognition_loss=0.5),
    )
    old, new = onnx.load(model), onnx.load(done.model)
    onnx.checker.check_model(new)
    assert (new.graph.input, new.graph.output, model.read_bytes()) == (
        old.graph.input,
        old.graph.output,
        stored,
    )
    (head,) = (weight for weight in old.graph.initializer if weight.dims == [120, 64])
    assert head not in new.graph.initializer
    rows = Engine(load_model(done.model, ModelOptions()), Runtime()).run(list_pictures(scene.verify)[:4])
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-4) and set(done.after.repair.growth) == {
        "eyeglasses",
        "hair_color",
    }


def test_an_embedding_model_is_repaired_for_those_outside_the_fit(repair, scene, world):
    done = repair(
        model=scene.network[:-2], data=None, enrolled=world / "ids", setting=2, max_recognition_loss=0.2
    )
    assert all(finding.attack.endswith("-outside-fit") for finding in done.after.findings)
    assert leakage(done.after) < leakage(done.before) - 0.2 and done.after.repair.dimensions == 48
    assert done.after.repair.linked > 0.9 and "does not unlink" in said(done.after)
    assert load_model(done.model, ModelOptions()).headless


@pytest.mark.slow
def test_embeddings_alone_give_the_map_that_the_model_gets(repair, recorded, scene, world, tmp_path):
    import onnxruntime

    aim = {"max_leakage": 0.8, "max_queries": 100, "max_recognition_loss": 0.2}
    others = {"members": world / "ids-test", "recognizer": recorded["outputs"].with_name("in.onnx")}
    alone = repair(**recorded | aim | others, out=tmp_path / "map.onnx")
    whole = repair(**recorded | aim | {"model": others["recognizer"], "outputs": None})
    rows = np.load(recorded["enrolled"])["templates"]
    converted = np.load(whole.templates)["templates"]
    np.testing.assert_array_equal(converted, whole.convert(rows))
    for mapped in (
        onnxruntime.InferenceSession(alone.model).run(None, {"input": rows})[0],
        applied(dict(np.load(alone.arrays)), rows),
        np.load(alone.templates)["templates"],
    ):
        np.testing.assert_allclose(
            unit(mapped) @ unit(mapped).T, unit(converted) @ unit(converted).T, atol=0.02
        )
    assert (alone.verdict, whole.verdict) == ("pass", "pass") and "Serve map.onnx after" in said(alone.after)
    leaks = {leak.subject: leak for leak in alone.after.repair.other_leaks}
    assert {"person", "named"} <= set(leaks) and leaks["person"].before != leaks["person"].after
    assert "who is in the model" in said(alone.after)
    again = scene.audit(model=whole.model, enrolled=whole.templates, max_queries=100)
    assert again.restrictions[0].recognised > 0.7 and leakage(again) < 0.8 < leakage(whole.before)


def test_nothing_is_written_if_no_setting_meets_the_limits(repair, recorded, tmp_path):
    done = repair(**recorded, max_leakage=0.01)
    assert done.model is None and done.exit_code in (1, 3) and not list(tmp_path.iterdir())
    assert "No setting meets" in said(done.after) and "Serve" not in said(done.after)
    # Nor if the loss of recognition is too high, even with no limit on leakage.
    costly = done.after.repair.model_copy(update={"max_loss": -1})
    ungated = concluded(done.before, done.after, Gate())
    assert is_fit_to_write(ungated)
    assert not is_fit_to_write(ungated.model_copy(update={"controls": [repair_cost(costly)]}))
    useless = concluded(done.after, done.after, Gate())
    assert useless.exit_code == 3 and not is_fit_to_write(useless) and "did not help" in said(useless)


@pytest.mark.slow
def test_the_limit_that_a_failed_repair_names_can_be_passed(repair, recorded):
    stuck = repair(**recorded, max_queries=100, max_leakage=0.01)
    limit = float(re.search(r"--max-leakage (\S+) at best", steps(stuck.after)[0])[1])
    assert (stuck.model, repair(**recorded, max_queries=100, max_leakage=limit).verdict) == (None, "pass")


def test_what_cannot_be_repaired_says_what_would_do(repair, scene, world, tmp_path):
    lines = (world / "strangers.csv").read_text().splitlines()
    (tmp_path / "few.csv").write_text("\n".join(lines[:150]))
    (tmp_path / "rare.csv").write_text(
        "\n".join([*lines[:20], *(line for line in lines[20:] if "no_eye" in line)])
    )
    for changes, cause in [
        ({"from_labels": tmp_path / "few.csv"}, "at least 192"),
        ({"from_labels": tmp_path / "rare.csv"}, "40 of each value"),
        ({"model": lambda pictures: scene.network(pictures).softmax(1)}, "logits of every class"),
        ({"model": lambda pictures: pictures, "out": tmp_path / "map.npz"}, r"by itself.*\.onnx"),
        ({"access": "weights"}, "take a repair off"),
        ({"setting": 6}, "1 to 5"),
        ({"max_recognition_loss": 5}, "0.05 for 5 points"),
        ({"model": scene.network, "out": tmp_path / "out.safetensors"}, r"ends in \.onnx"),
        ({"out": world / "target.safetensors"}, "exists"),
        ({"data": world / "ids-test"}, "no photo"),
        ({"data": None}, "--enrolled"),
    ]:
        with pytest.raises(InputError, match=cause):
            repair(**changes)
