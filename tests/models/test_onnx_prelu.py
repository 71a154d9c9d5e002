import numpy as np
import onnx
import pytest
import torch
from torch import nn

from faceaudit.models.loading import load_model
from faceaudit.models.onnx_prelu import with_plain_prelu
from faceaudit.models.options import ModelOptions
from tests.exporting import export

onnxruntime = pytest.importorskip("onnxruntime")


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
        assert with_plain_prelu(path) is None
    else:
        assert "PRelu" not in {
            node.op_type for node in onnx.load_from_string(with_plain_prelu(path)).graph.node
        }
    sessions = load_model(path, ModelOptions()).network.session, onnxruntime.InferenceSession(path)
    np.testing.assert_array_equal(*(session.run(None, {"x": pixels.numpy()})[0] for session in sessions))
