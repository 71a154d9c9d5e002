"""Every output that is shipped is audited, or else bars a pass."""

import numpy as np
import onnx
import onnxruntime
import pytest
from scipy.special import softmax
from torch.nn.functional import normalize

import faceaudit
from faceaudit.defences.writing import repairable
from faceaudit.engine.outputs import main_name, main_output
from faceaudit.models.loading import load_model
from faceaudit.models.model import Model, Preprocessing
from faceaudit.models.options import ModelOptions
from faceaudit.targets.other_outputs import _is_length
from faceaudit.targets.restating import restates
from tests.advice import follow
from tests.exporting import write_graph
from tests.people import control

LOGITS = np.random.default_rng(0).normal(size=(64, 40)).astype("f")
ORDER = np.argsort(-LOGITS)


@pytest.mark.parametrize(
    ("rows", "harmless"),
    [
        (softmax(LOGITS / 2, axis=1).astype("f2"), True),
        (LOGITS / np.linalg.norm(LOGITS, axis=1, keepdims=True), True),
        (np.linalg.norm(LOGITS, axis=1, keepdims=True), True),
        (np.sort(softmax(LOGITS, axis=1))[:, :-6:-1], True),
        (ORDER[:, :5], True),
        (ORDER[:, :1].astype(str), True),
        (LOGITS @ LOGITS[:2].T, False),
        (LOGITS[:, :1], False),
        (LOGITS[:, ::-1], False),
        (ORDER[:, :1] % 2, False),
        (np.where(ORDER[:, :1] % 2, "male", "female"), False),
    ],
)
def test_what_only_restates_the_scores(rows, harmless):
    assert restates(rows, LOGITS) == harmless


def test_scores_do_not_restate_their_label():
    assert not restates(LOGITS, np.eye(40)[ORDER[:, 0]])


def test_a_number_beside_a_unit_embedding_is_its_length_unless_it_tells_the_values_apart():
    unit, sets = LOGITS / np.linalg.norm(LOGITS, axis=1, keepdims=True), [[range(32), range(32)]]
    length = 20 + LOGITS[:, :1]
    assert _is_length("1", length, [unit], sets) and not _is_length("1", length, [LOGITS], sets)
    assert not _is_length("1", length + 5 * (np.arange(64) < 32)[:, None], [unit], sets)


def test_a_small_head_is_not_taken_for_the_classes():
    parts = {"gender_logits": np.zeros((1, 2)), "output": np.zeros((1, 300))}
    assert main_name(parts, Model(None, None, "live")) == "output"


def test_an_output_that_cannot_be_audited_bars_a_pass_and_is_named(scene):
    def model(inputs):
        logits = scene.network(inputs)
        return {
            "logits": logits,
            "top": logits.softmax(1).max(1),
            "head": {"glasses": logits[:, :2]},
            "version": 2,
        }

    capped = {"max_queries": 20, "max_leakage": 0.999}
    result = scene.audit(model=model, **capped)
    found = control(result, "outputs")
    assert (found.status, found.figures["not_audited"]) == ("weak", 1) and "`head.glasses`" in found.remedy
    assert "head.glasses" in faceaudit.report(result).render()
    follow(result, "without `head.glasses`", scene.audit(**capped))


def test_an_embedding_beside_harmless_scores_is_attacked(scene):
    def model(inputs):
        features = scene.network[:-1](inputs)
        blind = scene.network(inputs[:, :, 40:].repeat(1, 1, 3, 1)[:, :, :64])
        return blind, normalize(features), features.norm(dim=1)

    given = {"tuples": "30", "align": "none"}
    result, alone = (scene.audit(model=one, **given) for one in (model, lambda inputs: model(inputs)[0]))
    worst = [max(f.leakage.value for f in one.findings if f.gated) for one in (result, alone)]
    assert worst[0] > 0.8 > 0.5 > worst[1] and "`1`" in control(result, "outputs").summary


@pytest.mark.parametrize("classes", [12, None])
def test_a_repaired_graph_ships_only_what_follows_the_repair(tmp_path, classes):
    numbers = ",".join(map(str, LOGITS.ravel()[:144]))
    path = write_graph(
        tmp_path,
        f"""float[N,3,2,2] x) => (float[N,12] gender, float[N,12] y, float[N,12] shares, float[N,1] norm)
        <float[12,12] w = {{{numbers}}}> {{ f = Flatten(x) y = MatMul(f, w) shares = Softmax(y) gender = MatMul(y, w)
        norm = ReduceL2<axes=[1]>(f)""".replace(" y", " logits" if classes else " embedding").replace(
            "(y", "(logits" if classes else "(embedding"
        ),
    )
    weights = {"project": np.eye(12), "shift": np.zeros(12), "tiny": np.zeros(1), "output": np.eye(12)}
    weights = {
        name: x.astype("f")
        for name, x in (weights | dict.fromkeys(("ones", "input_ones"), np.ones((12, 1)))).items()
    }
    source = repairable(load_model(path, ModelOptions()), classes, out := tmp_path / "out.onnx", tmp_path)
    source.write(out, weights, Preprocessing((2, 2)), [])
    onnx.checker.check_model(out)
    main, shares = onnxruntime.InferenceSession(out).run(None, {"x": LOGITS[:2, :12].reshape(2, 3, 2, 2)})
    assert np.linalg.norm(main, axis=1) == pytest.approx(1)
    np.testing.assert_allclose(shares, softmax(main, axis=1), rtol=1e-5)


def test_a_list_of_rows_is_one_output():
    for rows in ([[1.0, 2.0]], [np.ones(2)], [[1.0, 2.0], [3.0, 4.0]]):
        np.testing.assert_array_equal(main_output(rows, Model(None, None, "live")), rows)
