import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.loading import load_model
from faceaudit.models.onnx_module import as_torch
from faceaudit.models.options import ModelOptions
from tests.exporting import export


class Varied(nn.Module):
    def __init__(self, last):
        super().__init__()
        self.first, self.slope, self.second = (
            nn.Conv2d(3, 8, 3, 1, 1),
            nn.PReLU(8),
            nn.Conv2d(8, 8, 3, 2, 1, groups=8),
        )
        self.norm, self.linear, self.end, self.last = (
            nn.BatchNorm2d(8),
            nn.Linear(8 * 4 * 3, 16),
            nn.BatchNorm1d(16),
            last,
        )

    def forward(self, x):
        x = self.norm(self.slope(self.first(x[:, :, :, 2:-2] * 0.5 - 1)))
        x = self.second(functional.max_pool2d(x, 2) * x.mean((2, 3), keepdim=True).sigmoid())
        return self.last(self.end(self.linear(x.view(x.size(0), -1))))


@pytest.mark.parametrize(
    ("last", "converts"), [(functional.normalize, True), (functional.relu6, True), (torch.sin, False)]
)
def test_a_graph_for_one_picture_runs_in_batches_or_stays_as_it_is(tmp_path, last, converts):
    export(Varied(last), torch.zeros(1, 3, 16, 16), tmp_path / "a.onnx")
    model = load_model(tmp_path / "a.onnx", ModelOptions(), features=True)
    pictures, runtime = (
        list(np.random.default_rng(0).integers(0, 256, (5, 16, 16, 3), np.uint8)),
        Runtime(precision="float32"),
    )
    assert as_torch(model).fixed_batch == (None if converts else 1)
    assert Engine(as_torch(model), runtime).run(pictures) == pytest.approx(
        Engine(model, runtime).run(pictures), abs=1e-4
    )
