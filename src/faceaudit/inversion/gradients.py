"""The attack with the weights: gradient descent on a code of the prior, under random warps.

It follows Plug & Play (Struppek et al. 2022). Without the warps, a picture fools the target and looks like nobody.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from faceaudit.engine.outputs import main_output
from faceaudit.engine.torch_backend import TorchBackend, normalised
from faceaudit.execution.progress import progress
from faceaudit.execution.threads import on_streams
from faceaudit.inversion.prior import SIDE, Prior, answers
from faceaudit.models.onnx_module import as_torch
from faceaudit.targets.local import LocalTarget

STEPS = 10
_RATE, _DECAY = 0.1, 0.02
# Of the start, which the strangers vouch for, where gradients also find what only fools the target.
_KEPT = 0.3
_STRANGER = 0.3  # of a stranger's face is mixed in at every step
_TURN, _ZOOM, _SHIFT = 0.12, 0.1, 0.08
_SHARPNESS = 5.0  # of a ReLU's slope, per standard deviation of its input
_TEMPERATURE = 2.0
_CPU_BATCH, _GPU_BATCH = 8, 64


class _SmoothSlope(torch.autograd.Function):
    """A ReLU with a sigmoid's slope. Like a mean over many noisy copies, that follows shapes and not speckle."""

    @staticmethod
    def forward(context: Any, inputs: Tensor) -> Tensor:
        context.save_for_backward((inputs * (_SHARPNESS / (inputs[:1].std() + 1e-12))).sigmoid_())
        return inputs.relu()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient * context.saved_tensors[0]


class _SmoothReLU(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return _SmoothSlope.apply(inputs)


@dataclass(frozen=True, eq=False)
class WhiteBox:
    target: LocalTarget
    backend: TorchBackend

    @classmethod
    def of(cls, target: LocalTarget) -> Self | None:
        """None unless the target can be run by torch, with the same outputs and with gradients."""
        model = as_torch(target.engine.model)
        if not isinstance(model.network, nn.Module):
            return None
        box = cls(target, TorchBackend(model, target.engine.runtime))
        for name, layer in list(box.backend.network.named_modules()) if model.has_layers else ():
            if type(layer) is nn.ReLU:
                box.backend.network.set_submodule(name, _SmoothReLU())
        pixels = np.random.default_rng(0).integers(0, 256, (1, *target.found.preprocessing.size, 3), np.uint8)
        expected = answers(target, pixels)
        try:
            with torch.enable_grad():
                given = box._tensor(pixels).permute(0, 3, 1, 2).requires_grad_()
                outputs = box._outputs(given)
                torch.autograd.grad(outputs.sum(), given)
        except RuntimeError:
            return None
        found = outputs.detach().cpu().numpy()
        same = (
            found.shape == expected.shape and np.abs(found - expected).max() <= 0.1 * np.abs(expected).max()
        )
        return box if same else None

    def search(self, prior: Prior, start: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
        """The codes of the later steps, shape (steps, classes, components). Their mean is the best guess."""
        mean, basis, strangers = map(self._tensor, (prior.mean, prior.basis, prior.codes))
        loss = self._loss()

        @torch.enable_grad()
        def descend(batch: np.ndarray) -> np.ndarray:
            rng = np.random.default_rng([seed, batch[0]])
            code = self._tensor(start[batch]).requires_grad_()
            optimiser, visited = torch.optim.Adam([code], _RATE, (0.5, 0.9)), []
            for _ in range(STEPS):
                mixed = code + _STRANGER * strangers[rng.integers(len(strangers), size=len(batch))]
                left = (mean + mixed @ basis).view(-1, SIDE, SIDE // 2, 3).permute(0, 3, 1, 2)
                outputs = self._outputs(_warped(torch.cat([left, left.flip(3)], 3), prior.canvas.size, rng))
                wanted = torch.tensor(classes[batch], device=code.device)
                code.grad = torch.autograd.grad(loss(outputs, wanted), code)[0].nan_to_num(0, 0, 0)
                optimiser.step()
                code.data *= 1 - _DECAY
                visited.append((1 - _KEPT) * code.detach().cpu().numpy() + _KEPT * start[batch])
            return np.stack(visited[STEPS // 2 :])

        size = self.target.engine.runtime.batch_size or (
            _CPU_BATCH if self.backend.device == "cpu" else _GPU_BATCH
        )
        batches = np.split(np.arange(len(classes)), range(size, len(classes), size))
        found = []
        with self.backend.running(), progress("Searching with the weights", len(classes)) as advance:
            for codes in on_streams(descend, batches, self.backend.streams):
                found.append(codes)
                advance(codes.shape[1])
        return np.concatenate(found, axis=1)

    def _loss(self) -> Callable[[Tensor, Tensor], Tensor]:
        if enrolment := self.target.enrolment:
            templates = self._tensor(enrolment.templates)
            return lambda outputs, wanted: -(functional.normalize(outputs) * templates[wanted]).sum()

        def margin(outputs: Tensor, wanted: Tensor) -> Tensor:
            """Unlike cross-entropy, its gradient does not vanish once the class leads."""
            if outputs.min() >= 0 and outputs.max() <= 1:
                outputs = outputs.clamp(min=1e-30).log()
            rivals = outputs.scatter(1, wanted[:, None], -torch.inf) / _TEMPERATURE
            return _TEMPERATURE * rivals.logsumexp(1).sum() - outputs.gather(1, wanted[:, None]).sum()

        return margin

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(
            np.ascontiguousarray(array), dtype=torch.float32, device=self.backend.torch_device
        )

    def _outputs(self, pixels: Tensor) -> Tensor:
        model = self.backend.model
        inputs = normalised(pixels / 255, self.target.found.preprocessing)
        rows = []
        for part in inputs.split(model.fixed_batch or len(inputs)):
            filled = part[torch.arange(model.fixed_batch) % len(part)] if model.fixed_batch else part
            returned = self.backend.network(filled.contiguous(memory_format=self.backend.layout))
            rows.append(main_output(returned, model)[: len(part)].flatten(1))
        return torch.cat(rows)


def _warped(pictures: Tensor, size: tuple[int, int], rng: np.random.Generator) -> Tensor:
    turn, zoom, across, down = rng.uniform(-1, 1, (4, len(pictures))) * [[_TURN], [_ZOOM], [_SHIFT], [_SHIFT]]
    cos, sin = (1 + zoom) * np.cos(turn), (1 + zoom) * np.sin(turn)
    warps = pictures.new_tensor(np.stack([cos, -sin, across, sin, cos, down], axis=1)).view(-1, 2, 3)
    grid = functional.affine_grid(warps, [len(pictures), 3, *size], align_corners=False)
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
