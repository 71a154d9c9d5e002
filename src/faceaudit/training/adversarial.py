"""Projected gradient descent (Madry et al. 2018), with the settings of the paper's section 4.1."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

STEPS, EPSILON, STEP_SIZE = 7, 4 / 255, 1 / 255


def perturbed(logits_of: Callable[[Tensor], Tensor], pixels: Tensor, targets: Tensor) -> Tensor:
    """Pixels from 0 to 1, each moved by at most `EPSILON` so as to raise the loss."""
    low = (pixels - EPSILON).clamp(min=0)
    high = (pixels + EPSILON).clamp(max=1)
    moved = (pixels + torch.empty_like(pixels).uniform_(-EPSILON, EPSILON)).clamp(low, high)
    for _ in range(STEPS):
        with torch.enable_grad():
            logits = logits_of(moved.requires_grad_()).float()
            loss = functional.cross_entropy(logits, targets, reduction="sum")
            (gradient,) = torch.autograd.grad(loss, moved)
        moved = (moved.detach() + STEP_SIZE * gradient.sign()).clamp(low, high)
    return moved
