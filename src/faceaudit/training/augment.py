"""Random flips and crops for a whole batch in one resampling."""

import math

import torch
from torch import Tensor
from torch.nn import functional


def draws(pictures: int, generator: torch.Generator) -> Tensor:
    """What decides each picture's crop and flip: shape (pictures, 5)."""
    return torch.rand(5, pictures, generator=generator).T


def augmented(pixels: Tensor, drawn: Tensor, size: tuple[int, int], area: float, stretch: float) -> Tensor:
    """uint8 (N, H, W, 3) to floats from 0 to 1, shape (N, 3, *size).

    Each crop keeps from `area` to all of its picture, and is up to `stretch` times as wide as high or the
    reverse.
    """
    count = len(pixels)
    share, aspect, across, down, side = drawn.T
    scale = (area + (1 - area) * share).sqrt()
    skew = ((aspect - 0.5) * math.log(stretch)).exp()
    wide = (scale * skew).clamp(max=1)
    high = (scale / skew).clamp(max=1)
    mirror = torch.where(side < 0.5, -1.0, 1.0)
    zero = torch.zeros(count)
    rows = [wide * mirror, zero, (1 - wide) * (2 * across - 1), zero, high, (1 - high) * (2 * down - 1)]
    theta = torch.stack(rows, dim=1).view(count, 2, 3).to(pixels.device)
    grid = functional.affine_grid(theta, [count, 3, *size], align_corners=False)
    scaled = pixels.permute(0, 3, 1, 2) / 255
    return functional.grid_sample(scaled, grid, padding_mode="border", align_corners=False)
