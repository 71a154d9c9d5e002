"""Running a torch module or any callable on tensors."""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from faceaudit.engine.convolutions import fuse_convolutions
from faceaudit.engine.optimisation import halved, suit_channels_last, traced
from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.threads import MOST_STREAMS
from faceaudit.models.heads import own_copy
from faceaudit.models.model import Model, Preprocessing


def normalised(pixels: torch.Tensor, preprocessing: Preprocessing) -> torch.Tensor:
    """A network's input from RGB pixels of shape (N, 3, H, W) that run from 0 to 1."""
    mean = pixels.new_tensor(preprocessing.mean)[:, None, None]
    std = pixels.new_tensor(preprocessing.std)[:, None, None]
    return ((pixels.flip(1) if preprocessing.bgr else pixels) - mean) / std


def _movable(model: Model, device: torch.device) -> nn.Module:
    if model.program is None or device.type == "cpu":
        return own_copy(model.network)
    from torch.export.passes import move_to_device_pass

    return move_to_device_pass(copy.deepcopy(model.program), device).module()


class TorchBackend:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        self.model = model
        self.network: Any = model.network
        self.streams = 1
        self.dtype: torch.dtype | None = None
        self.layout = torch.contiguous_format
        is_module = isinstance(self.network, nn.Module)
        # A plain callable cannot be moved, so it gets its input on the CPU unless a device is named.
        movable = is_module or runtime.device != "auto"
        self.torch_device = runtime.torch_device() if movable else torch.device("cpu")
        self.device = self.torch_device.type
        if is_module:
            self.network = _movable(model, self.torch_device).float().to(self.torch_device)
            with suppress(NotImplementedError):  # an exported program has one mode only
                self.network.eval()
            if model.has_layers:
                self.dtype = runtime.reduced_dtype()
                self._tune()
        self.reduced = self.dtype is not None
        self.precision = str(self.dtype or torch.float32).removeprefix("torch.")

    def _tune(self) -> None:
        graph = traced(self.network)
        if graph is None:
            return
        self.network = graph
        if suit_channels_last(graph):
            self.layout = torch.channels_last
            graph.to(memory_format=self.layout)
        # A graph keeps no state, so each core can take a batch of its own and keep it in its own cache.
        if self.device == "cpu":
            self.streams = min(torch.get_num_threads(), MOST_STREAMS)

    @cached_property
    def _forms(self) -> dict[bool, Any]:
        """The network for inference alone, by whether it is in 16 bits."""
        forms: dict[bool, Any] = {False: self.network}
        if self.dtype:
            forms[True] = halved(self.network, self.dtype)
        if self.device == "cpu" and self.layout == torch.channels_last:
            for graph in forms.values():
                fuse_convolutions(graph)
        return forms

    @contextmanager
    def running(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        with ExitStack() as stack:
            if self.device == "cuda":
                # float32 must be exact. `cudnn.flags` raises in a program that has used this newer setting.
                convolutions: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
                stack.callback(setattr, convolutions, "fp32_precision", convolutions.fp32_precision)
                convolutions.fp32_precision = "ieee"
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(max(1, threads // self.streams))
            yield

    def forward(self, pixels: np.ndarray, preprocessing: Preprocessing, reduced: bool) -> np.ndarray:
        network = self._forms[reduced]
        with torch.inference_mode():
            uploaded = torch.from_numpy(pixels).to(self.torch_device).permute(0, 3, 1, 2)
            inputs = normalised(uploaded / 255, preprocessing).contiguous(memory_format=self.layout)
            outputs = main_output(network(inputs.to(self.dtype) if reduced else inputs), self.model)
            outputs = outputs.float().cpu().numpy() if torch.is_tensor(outputs) else outputs
            return np.array(outputs, np.float32)
