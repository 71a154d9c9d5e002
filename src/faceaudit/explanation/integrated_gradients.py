"""Integrated Gradients (Sundararajan et al. 2017), and the paper's relative attribution."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from faceaudit.data.pictures import Picture
from faceaudit.engine.inputs import InputReader
from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import TorchBackend, normalised
from faceaudit.errors import InputError, first_line
from faceaudit.execution.threads import on_streams
from faceaudit.models.model import Model

TOLERANCE = 0.02
_FIRST_POINTS, _MORE_POINTS, _MOST_POINTS = 24, 4, 384

# For points on the path, shape (N,) from 0 to 1: the logit (N,) and its slope along the path by input (N, inputs).
type Gradients = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def integrate(along: Gradients) -> tuple[np.ndarray, float]:
    """Each input's part in the logit's rise, by the trapezoid rule, and the share by which their sum misses it.

    The logit at both ends of a stretch shows how far off the rule is there, so the worst stretches are halved
    until the miss is within `TOLERANCE`. No gradient is taken twice.
    """
    # A network changes fastest where the picture first emerges from the blank input.
    points = np.linspace(0, 1, _FIRST_POINTS) ** 2
    logits, slopes = along(points)
    rise = logits[-1] - logits[0]
    while True:
        order = np.argsort(points)
        widths = np.diff(points[order])
        totals = slopes.sum(axis=1, dtype=np.float64)[order]
        errors = widths * (totals[1:] + totals[:-1]) / 2 - np.diff(logits[order])
        miss = abs(errors.sum()) / max(abs(rise), 1e-12)
        if miss <= TOLERANCE or len(points) >= _MOST_POINTS:
            weights = np.convolve(widths, [0.5, 0.5])[np.argsort(order)]
            return weights.astype(np.float32) @ slopes, float(miss)
        worst = np.argsort(-np.abs(errors))[:_MORE_POINTS]
        middles = points[order][worst] + widths[worst] / 2
        more = along(middles)
        points, logits, slopes = (
            np.concatenate(pair) for pair in zip((points, logits, slopes), (middles, *more), strict=True)
        )


class Attributor:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        if not isinstance(model.network, nn.Module):
            raise InputError(f"{model.input.name} gives no gradients. `explain` needs a PyTorch model.")
        self.model, self._backend = model, TorchBackend(model, runtime)
        self.reader = InputReader(runtime.detector)
        self.read = self.reader.reading(model.preprocessing)
        self._batch = runtime.batch_size or (_MORE_POINTS if self._backend.device == "cpu" else _FIRST_POINTS)

    def each(self, photos: Sequence[Path], target: int | None) -> Iterator[tuple[np.ndarray, float]]:
        with self._backend.running():
            yield from on_streams(partial(self.attribute, target=target), photos, self._backend.streams)

    def attribute(self, picture: Picture, target: int | None) -> tuple[np.ndarray, float]:
        """Attributions of shape (3, H, W) to one class's logit (the top one by default), from an input of zeros.

        They should add up to the logit's rise from that input; the share by which they miss it is returned too.
        """
        name = self.model.input.name
        preprocessing = self.model.preprocessing
        pixels = self.read(picture)
        uploaded = torch.tensor(pixels[None], device=self._backend.torch_device)
        inputs = normalised(uploaded.permute(0, 3, 1, 2) / 255, preprocessing)
        try:
            (logits,) = self._forward(inputs)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"{name} failed ({first_line(error)}). Check --size.") from error
        if not torch.isfinite(logits).all():
            raise InputError(f"{name} gave NaN or infinite outputs. Check its weights.")
        target = int(logits.argmax()) if target is None else target
        if not 0 <= target < len(logits):
            raise InputError(f"--class must be from 0 to {len(logits) - 1} for {name}, not {target}.")
        parts, miss = integrate(partial(self._along, inputs, target))
        return parts.reshape(inputs.shape[1:]), miss

    def _forward(self, inputs: Tensor) -> Tensor:
        inputs = inputs.contiguous(memory_format=self._backend.layout)
        return main_output(self._backend.network(inputs), self.model)

    @torch.enable_grad()
    def _along(self, inputs: Tensor, target: int, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, slopes = [], []
        for batch in inputs.new_tensor(points).split(self._batch):
            scaled = (batch.view(-1, 1, 1, 1) * inputs).requires_grad_()
            logits.append(self._forward(scaled)[:, target])
            slopes.append((torch.autograd.grad(logits[-1].sum(), scaled)[0] * inputs).flatten(1))
        return torch.cat(logits).detach().cpu().numpy(), torch.cat(slopes).cpu().numpy()


def relative_attribution(magnitude: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Eq. 7 for one picture: each mask's share of the absolute attribution. (H, W), (regions, H, W) to (regions,)."""
    return (masks * magnitude).sum(axis=(1, 2)) / max(magnitude.sum(), 1e-30)
