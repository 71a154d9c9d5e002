"""Integrated Gradients (Sundararajan et al. 2017), and the paper's relative attribution."""

import numpy as np
import torch
from captum.attr import IntegratedGradients
from torch import Tensor, nn

from faceaudit.engine.outputs import main_output
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.torch_backend import normalised, own_copy
from faceaudit.engine.tuning import traced
from faceaudit.errors import InputError, first_line
from faceaudit.models.model import Model

TOLERANCE = 0.02
_STEPS = (24, 96, 384)


class Attributor:
    def __init__(self, model: Model, runtime: Runtime) -> None:
        if not isinstance(model.network, nn.Module):
            raise InputError(f"{model.input.name} gives no gradients. `explain` needs a PyTorch model.")
        self.model, self._device, self._batch = model, runtime.torch_device(), runtime.batch_size or 12
        network = own_copy(model).to(self._device)
        self._network = traced(network) or network
        self._method = IntegratedGradients(self._forward)

    def _forward(self, inputs: Tensor) -> Tensor:
        return main_output(self._network(inputs))

    def attribute(self, pixels: np.ndarray, target: int | None) -> tuple[np.ndarray, float]:
        """Attributions of shape (3, H, W) to one class's logit (the top one by default), from an input of zeros.

        They should add up to the logit's rise from that input. Steps are added until they miss it by no more
        than `TOLERANCE`; the share by which they do is returned too.
        """
        inputs = normalised(
            torch.tensor(pixels[None], device=self._device).permute(0, 3, 1, 2) / 255,
            self.model.preprocessing,
        )
        try:
            with torch.no_grad():
                start, end = self._forward(torch.cat([torch.zeros_like(inputs), inputs]).contiguous())
        except (RuntimeError, AssertionError) as error:
            raise InputError(
                f"{self.model.input.name} failed ({first_line(error)}). Check --size."
            ) from error
        if not torch.isfinite(end).all():
            raise InputError(f"{self.model.input.name} gave NaN or infinite outputs. Check its weights.")
        target = int(end.argmax()) if target is None else target
        if not 0 <= target < len(end):
            raise InputError(
                f"--class must be from 0 to {len(end) - 1} for {self.model.input.name}, not {target}."
            )
        rise = float(end[target] - start[target])
        for steps in _STEPS:
            found = self._method.attribute(
                inputs.contiguous(), target=target, n_steps=steps, internal_batch_size=self._batch
            )
            miss = abs(float(found.sum()) - rise) / max(abs(rise), 1e-12)
            if miss <= TOLERANCE:
                break
        return found[0].detach().cpu().numpy(), miss


def relative_attribution(magnitude: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Eq. 7 for one picture: each mask's share of the absolute attribution. (H, W), (regions, H, W) to (regions,)."""
    return (masks * magnitude).sum(axis=(1, 2)) / max(magnitude.sum(), 1e-30)
