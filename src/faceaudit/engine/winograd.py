"""3×3 convolutions by Winograd's F(4×4, 3×3), with a quarter of the multiplications (Lavin and Gray, 2016)."""

from functools import cache

import torch
from torch import Tensor, nn

# The transforms of a tile of input, of a kernel, and of a tile of products, for the points 0, ±1, ±2 and ∞.
_INPUT = [
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
]
_KERNEL = [(6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24)]  # in 24ths
_OUTPUT = [(1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1)]
_LEAST_CHANNELS = 128
# On larger maps the transforms cost more than they save, and on smaller ones reading the weights does.
SIDES = range(8, 33)


def suits(layer: nn.Conv2d) -> bool:
    """With AVX-512 or in 16 bits, direct convolution is as fast."""
    geometry = layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups
    return (
        geometry == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and min(layer.in_channels, layer.out_channels) >= _LEAST_CHANNELS
        and layer.weight.dtype == torch.float32
        and torch.backends.cpu.get_cpu_capability() == "AVX2"
    )


def transformed(weight: Tensor) -> Tensor:
    """(outputs, inputs, 3, 3) to (36, inputs, outputs)."""
    kernel = weight.new_tensor(_KERNEL) / 24
    return (torch.kron(kernel, kernel) @ weight.permute(2, 3, 1, 0).reshape(9, -1)).view(36, -1, len(weight))


def convolve(x: Tensor, weight: Tensor) -> Tensor:
    """(N, inputs, H, W) with a `transformed` weight to (N, outputs, H, W), with a padding of one."""
    count, inputs, height, width = x.shape
    (into_rows, from_rows), (into_columns, from_columns) = _transforms(height), _transforms(width)
    down, across, outputs = len(into_rows) // 6, len(into_columns) // 6, weight.shape[2]
    tiles = into_rows @ x.permute(0, 2, 3, 1).reshape(count, height, -1)
    tiles = (into_columns @ tiles.view(-1, width, inputs)).view(count, 6, down, 6, across, inputs)
    products = tiles.permute(1, 3, 0, 2, 4, 5).reshape(36, -1, inputs) @ weight
    products = products.view(6, 6, count, down, across, outputs).permute(2, 0, 3, 1, 4, 5)
    maps = from_columns @ products.reshape(-1, 6 * across, outputs)
    return (
        (from_rows @ maps.view(count, 6 * down, -1)).view(count, height, width, outputs).permute(0, 3, 1, 2)
    )


@cache
def _transforms(side: int) -> tuple[Tensor, Tensor]:
    """Those of every tile along an axis at once, shapes (6 × tiles, side) and (side, 6 × tiles)."""
    tiles = -(-side // 4)
    into, back = torch.zeros(6, tiles, 4 * tiles + 2), torch.zeros(4 * tiles, 6, tiles)
    for tile in range(tiles):
        into[:, tile, 4 * tile : 4 * tile + 6] = torch.tensor(_INPUT)
        back[4 * tile : 4 * tile + 4, :, tile] = torch.tensor(_OUTPUT)
    return into.flatten(0, 1)[:, 1 : side + 1].float().contiguous(), back.flatten(1)[:side].float()
