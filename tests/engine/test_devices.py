"""The paths of other hardware, as far as a CPU can run them. Fake CUDA tensors refuse to meet CPU ones."""

import logging
import warnings

import pytest
import torch
from torch import nn
from torch._subclasses.fake_tensor import FakeTensorMode

from faceaudit.audits.reidentification.external_tool import parse_command
from faceaudit.engine import runtime, torch_backend
from faceaudit.engine.batches import Batches
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions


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


def test_a_windows_command_keeps_its_backslashes(monkeypatch):
    monkeypatch.setattr("faceaudit.audits.reidentification.external_tool._WINDOWS", True)
    monkeypatch.setattr("shutil.which", lambda name: name)
    words = parse_command(r'"C:\Program Files\deface.exe" --model ..\m.onnx {input} -o {output}')
    assert words[:3] == [r"C:\Program Files\deface.exe", "--model", r"..\m.onnx"]
