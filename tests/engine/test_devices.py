"""The paths of other hardware, as far as a CPU can run them. Fake CUDA tensors refuse to meet CPU ones."""

import logging
import warnings

import numpy as np
import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode

from faceaudit import InputError
from faceaudit.audits.reidentification.external_tool import parse_command
from faceaudit.engine import runtime, torch_backend
from faceaudit.engine.batches import Batches
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions
from tests.exporting import write_graph


@pytest.mark.parametrize(
    "said",
    [
        "Invalid buffer size: 9.00 GB", "DefaultCPUAllocator: not enough memory: you tried to allocate 9 bytes",
        "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling cublasCreate", "bad allocation", "std::bad_alloc",
    ],
)  # fmt: skip
def test_every_wording_of_out_of_memory_halves_the_batch(said):
    def work(items):
        if len(items) > 2:
            raise RuntimeError(said)
        return items

    assert Batches(8).map(work, range(8)) == list(range(8))


def old_driver(**_):
    warnings.warn("CUDA initialization: The NVIDIA driver on your system is too old", stacklevel=1)


def no_kernels(_):
    raise RuntimeError("CUDA error: no kernel image is available for execution on the device")


@pytest.mark.parametrize(
    ("found", "told"), [(old_driver, "too old"), (lambda **_: torch.device("cuda"), "no kernel image")]
)
def test_auto_leaves_a_gpu_that_cannot_run_and_says_why(monkeypatch, caplog, found, told):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", found)
    monkeypatch.setattr(runtime, "_tried", no_kernels)
    monkeypatch.setattr(runtime, "_usable_accelerator", runtime._usable_accelerator.__wrapped__)
    with caplog.at_level(logging.INFO, "faceaudit"):
        assert Runtime().torch_device().type == "cpu"
    assert told in caplog.text


class _Shifted(nn.Module):
    def forward(self, x):
        return x.flatten(1)[:, :4] + torch.arange(4.0, device="cpu")


def test_an_exported_program_takes_the_devices_in_its_graph_along(tmp_path):
    torch.export.save(torch.export.export(_Shifted(), (torch.ones(2, 3, 8, 8),)), tmp_path / "m.pt2")
    model = load_model(tmp_path / "m.pt2", ModelOptions(trust_model=True))
    moved = torch_backend._movable(model, torch.device("meta"))
    assert (
        moved(torch.ones(2, 3, 8, 8, device="meta")).is_meta and model.network(torch.ones(2, 3, 8, 8)).is_cpu
    )


def test_a_repaired_model_and_its_input_stay_on_the_gpu(world):
    model = load_model(world / "repaired.safetensors", ModelOptions())
    state = model.network.state_dict()
    with FakeTensorMode(), torch.no_grad():
        weights = {name: torch.empty(x.shape, dtype=x.dtype, device="cuda") for name, x in state.items()}
        inputs = normalised(torch.empty(2, 3, 64, 64, device="cuda"), model.preprocessing)
        assert torch.func.functional_call(model.network, weights, inputs).is_cuda


@pytest.fixture
def graph_on_gpu(tmp_path, monkeypatch):
    """An engine for a graph, where only torch has a GPU. The CPU stands in for it."""
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(Runtime, "torch_device", lambda _: torch.device("cpu"))
    return lambda graph: Engine(
        load_model(write_graph(tmp_path, f"float[1,3,1,1] x) => {graph}"), ModelOptions()),
        Runtime("cuda", "float32"),
    )


def test_torch_runs_a_graph_on_the_gpu_in_batches_and_the_output_keeps_its_name(graph_on_gpu):
    engine = graph_on_gpu("(float[1,3] y) { y = Flatten(x)")
    pixels, batches = np.arange(15, dtype=np.uint8).reshape(5, 1, 1, 3), []
    engine.backend.network.register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    engine.backend.streams = 1
    np.testing.assert_allclose(engine.run(list(pixels)), pixels[:, 0, 0] / 127.5 - 1, atol=1e-6)
    assert batches == [5]
    assert list(engine.returned(pixels[0], engine.model.preprocessing)) == ["y"]


@pytest.mark.parametrize(
    "graph",
    [
        "(float[1,3] y, float[1,3] z) { y = Flatten(x) z = Relu(y)",
        "(float[1,3] y) { z = Flatten(x) y = Erf(z)",
    ],
)
def test_a_graph_that_torch_cannot_run_whole_needs_the_cuda_build(graph_on_gpu, graph):
    with pytest.raises(InputError, match="install onnxruntime-gpu"):
        graph_on_gpu(graph)


def test_a_windows_command_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr("faceaudit.audits.reidentification.external_tool._WINDOWS", True)
    monkeypatch.setattr("shutil.which", lambda name: name)
    words = parse_command(r'"C:\Program Files\deface.exe" --model ..\m.onnx {input} -o {output}')
    assert words[:3] == [r"C:\Program Files\deface.exe", "--model", r"..\m.onnx"]
