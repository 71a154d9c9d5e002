"""The previous model as the baseline."""

import numpy as np
import pytest

import faceaudit
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions


@pytest.fixture(scope="module")
def folder(scene, tmp_path_factory):
    """Recorded outputs of a model, and of an earlier one whose answers to strangers were noisy."""
    folder, known = tmp_path_factory.mktemp("previous"), list_pictures(scene.verify)
    files = [*known, *list_pictures(scene.attack_set)]
    rows = Engine(load_model(scene.model, ModelOptions()), Runtime()).run(files)
    np.savez(folder / "new.npz", files=list(map(str, files)), outputs=rows)
    rows[len(known) :] += np.random.default_rng(0).normal(0, 2.5 * rows.std(), rows[len(known) :].shape)
    np.savez(folder / "old.npz", files=list(map(str, files)), outputs=rows)
    return folder


def check(scene, folder, outputs, baseline):
    paths = {"attack_set": scene.attack_set, "labels": scene.labels, "verify": scene.verify}
    paths |= {"outputs": outputs, "baseline": baseline, "json": "result.json"}
    lines = [f"{key} = '{path}'" for key, path in paths.items()]
    (folder / "faceaudit.toml").write_text("\n".join(["[[infer]]", *lines]), "utf-8")
    return faceaudit.check(folder / "faceaudit.toml")


def test_a_rise_fails_and_the_stored_result_says_so_again(scene, folder):
    (result,) = check(scene, folder, "new.npz", "old.npz").results
    (reference,) = result.gate.baseline
    assert (result.verdict, reference.audited) == ("fail", "old.npz") and reference.rise.low > 0
    assert faceaudit.report(folder / "result.json").verdict == "fail"


def test_the_same_model_passes(scene):
    result = scene.audit(baseline=scene.model, max_leakage=None)
    assert (result.verdict, result.gate.baseline[0].rise.value) == ("pass", 0)
    assert "person by person" in faceaudit.report(result).render()


def test_a_result_is_not_taken_for_a_model(scene):
    with pytest.raises(InputError, match="report --baseline"):
        scene.audit(baseline=scene.folder / "infer.json")
