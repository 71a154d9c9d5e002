"""A torch network with a repair's layer at its end."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor, nn

from faceaudit.models.transport import transported


class RepairLayer(nn.Module):
    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        super().__init__()
        for name, weight in weights.items():
            self.register_buffer(name, weight)

    def forward(self, embeddings: Tensor) -> Tensor:
        return transported(embeddings.flatten(1), self._buffers, partial(torch.softmax, dim=1), torch.sqrt)
