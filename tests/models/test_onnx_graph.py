import numpy as np
import onnx
import pytest
import torch
from torch import nn

from faceaudit.engine.inference import Engine
from faceaudit.engine.onnx_backend import OnnxBackend
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models import onnx_builds
from faceaudit.models.loading import load_model
from faceaudit.models.onnx_graph import faster_graph, read_structure
from faceaudit.models.options import ModelOptions
from tests.exporting import export, write_graph

onnxruntime = pytest.importorskip("onnxruntime")
QUIET = onnxruntime.SessionOptions()
QUIET.log_severity_level = 4


@pytest.mark.parametrize("weights_apart", [False, True])
def test_the_outputs_stay_the_same_for_any_slope(tmp_path, weights_apart):
    network = nn.Sequential(nn.Conv2d(3, 3, 1), nn.PReLU(3), nn.Flatten(), nn.Linear(48, 5), nn.PReLU())
    network[1].weight.data = torch.tensor([-0.5, 0.2, 1.7])
    pixels, path = torch.randn(2, 3, 4, 4), tmp_path / "m.onnx"
    export(network, pixels, path, input_names=["x"])
    if weights_apart:
        onnx.save(
            onnx.load(path), path, save_as_external_data=True, location="m.onnx.data", size_threshold=100
        )
    faster = onnx.load_from_string(faster_graph(read_structure(path), plain_prelu=True))
    operators = [node.op_type for node in faster.graph.node]
    assert "PRelu" not in operators and (operators.count("Conv"), operators.count("Sub")) == (3, 1)
    sessions = load_model(path, ModelOptions()).network.session, onnxruntime.InferenceSession(path)
    found, expected = (session.run(None, {"x": pixels.numpy()})[0] for session in sessions)
    assert found == pytest.approx(expected, abs=1e-6)


def test_weights_that_are_listed_as_inputs_become_constants(tmp_path):
    path = write_graph(
        tmp_path,
        "float[N,3,1,1] x, float w) => (float[N,3] y) <float w = {2}> { f = Flatten(x) y = Mul(f, w)",
    )
    assert onnxruntime.InferenceSession(path, QUIET).get_overridable_initializers()
    session = load_model(path, ModelOptions()).network.session
    assert not session.get_overridable_initializers()
    assert session.run(None, {"x": np.ones((1, 3, 1, 1), "f")})[0].tolist() == [[2, 2, 2]]


@pytest.mark.parametrize(
    ("kind", "reading", "options", "seen"),
    [
        ("int8", "Cast<to=1>(x)", {}, [-128, 0, 127]),
        ("int32", "Cast<to=1>(x)", {}, [0, 128, 255]),
        ("int8", "DequantizeLinear(x, scale, zero)", {}, [0, 1.28, 2.55]),
        ("int8", "DequantizeLinear(x, scale, zero)", {"mean": 0, "std": 1}, [0, 0.5, 1]),
    ],
)
def test_an_integer_input_gets_what_its_graph_expects(tmp_path, kind, reading, options, seen):
    constants = "<float scale = {0.01}, int8 zero = {-128}>"
    path = write_graph(
        tmp_path, f"{kind}[N,3,1,1] x) => (float[N,3] y) {constants} {{ f = {reading} y = Flatten(f)"
    )
    engine = Engine(load_model(path, ModelOptions(**options)), Runtime())
    assert engine.run([np.uint8([[[0, 128, 255]]])])[0] == pytest.approx(seen, abs=1e-4)
    if reading.startswith("Cast"):
        with pytest.raises(InputError, match=f"whole pixels from {seen[0]} to"):
            load_model(path, ModelOptions(mean=0.5, std=0.5))


@pytest.mark.parametrize(
    ("installed", "cause"),
    [(["onnxruntime"], "has no CUDA"), (["onnxruntime", "onnxruntime-gpu"], "both installed")],
)
def test_cuda_is_never_advised_on_top_of_the_other_build(tmp_path, monkeypatch, installed, cause):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr(onnx_builds, "distributions", lambda name: [name] * (name in installed))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    model = load_model(
        write_graph(tmp_path, "float[N,3,1,1] x) => (float[N,3] y) { y = Flatten(x)"), ModelOptions()
    )
    with pytest.raises(InputError, match=f"{cause}.*uninstall -y onnxruntime onnxruntime-gpu"):
        Engine(model, Runtime("cuda"))


@pytest.mark.parametrize(("precision", "tf32"), [("float32", 0), ("auto", 1)])
def test_float32_is_not_rounded_to_tf32_on_cuda(tmp_path, monkeypatch, precision, tf32):
    model = load_model(
        write_graph(tmp_path, "float[N,3,1,1] x) => (float[N,3] y) { y = Flatten(x)"), ModelOptions()
    )
    asked = []
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_builds.CUDA])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    monkeypatch.setattr(model.network.session, "set_providers", asked.extend)
    OnnxBackend(model, Runtime("auto", precision))
    assert asked[0] == (onnx_builds.CUDA, {"device_id": 0, "use_tf32": tf32})
