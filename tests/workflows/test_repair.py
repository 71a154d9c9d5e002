import numpy as np
import pytest
import torch
from torch import nn

import faceaudit
from faceaudit.data.pictures import list_pictures
from faceaudit.defences.fitting import Fit
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from faceaudit.results.result import Result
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
    assert "Leakage before and after" in page and "Dimensions tried" in page


def test_an_onnx_classifier_keeps_its_interface_and_loses_its_old_head(repair, scene, tmp_path):
    import onnx

    model = as_onnx(nn.Sequential(scene.network, nn.Softmax(1)).eval(), tmp_path / "in.onnx")
    stored, done = model.read_bytes(), repair(model=model, attribute=["eyeglasses", "hair_color"])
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


def test_an_embedding_model_reports_those_outside_the_fit_and_the_worse_decides(repair, scene, world):
    done = repair(model=scene.network[:-2], data=None, enrolled=world / "ids", max_leakage=0.01)
    outside = [f.leakage.value for f in done.after.findings if f.gated and f.attack.endswith("-outside-fit")]
    assert max(outside) <= leakage(done.after) < leakage(done.before) - 0.2 and done.exit_code in (1, 3)
    assert "People outside it" in faceaudit.report(done.after).render()
    assert load_model(done.model, ModelOptions()).headless


def test_stored_templates_are_converted(repair, scene, world, tmp_path):
    model, photos = as_onnx(scene.network[:-2], tmp_path / "in.onnx"), list_pictures(world / "ids")
    rows = Engine(load_model(model, ModelOptions()), Runtime()).run(photos).reshape(120, 8, -1).mean(axis=1)
    np.savez(tmp_path / "old.npz", names=[photo.parent.name for photo in photos[::8]], templates=rows)
    done = repair(model=model, data=None, enrolled=tmp_path / "old.npz")
    np.testing.assert_array_equal(np.load(done.templates)["templates"], done.convert(rows))
    again = scene.audit(model=done.model, enrolled=done.templates)
    assert again.restrictions[0].recognised > 0.7 and leakage(again) < leakage(done.before) - 0.2


def test_a_repair_that_does_not_help_is_not_written(repair, world, tmp_path, monkeypatch):
    monkeypatch.setattr(Fit, "transport", lambda fit, _: fit._projected)
    done = repair(out=tmp_path / "out.safetensors")
    assert (done.model, done.exit_code, list(tmp_path.glob("out*"))) == (None, 3, [])
    assert "did not help" in " ".join(faceaudit.report(done.after).render().split())


def test_what_cannot_be_repaired_says_what_would_do(repair, scene, world, tmp_path):
    lines = (world / "strangers.csv").read_text().splitlines()
    (tmp_path / "few.csv").write_text("\n".join(lines[:150]))
    (tmp_path / "rare.csv").write_text(
        "\n".join([*lines[:20], *(line for line in lines[20:] if "no_eye" in line)])
    )
    for changes, cause in [
        ({"from_labels": tmp_path / "few.csv"}, "at least 192"),
        ({"from_labels": tmp_path / "rare.csv"}, "40 of each value"),
        ({"model": lambda pictures: scene.network(pictures)}, "cannot be reached"),
        ({"model": scene.network, "out": tmp_path / "out.safetensors"}, r"ends in \.onnx"),
        ({"out": world / "target.safetensors"}, "exists"),
        ({"data": world / "ids-test"}, "no photo"),
        ({"data": None}, "--enrolled"),
    ]:
        with pytest.raises(InputError, match=cause):
            repair(**changes)
