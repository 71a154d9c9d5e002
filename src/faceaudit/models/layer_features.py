"""A vision transformer's features from several depths. Early layers keep colours and textures that late ones drop."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from faceaudit.models.model import Model


class _LayerFeatures(nn.Module):
    """The class token and the mean patch, after each third of the layers."""

    layers_given = 3

    def __init__(self, transformer: nn.Module, reduced: torch.dtype | None) -> None:
        super().__init__()
        self.transformer, self._reduced = transformer, reduced

    def forward(self, pixels: Tensor) -> Tensor:
        # Only the products are reduced. The sum that runs through the layers is too fine for 16 bits.
        with torch.autocast(pixels.device.type, self._reduced, enabled=self._reduced is not None):
            states = self.transformer(pixels, output_hidden_states=True).hidden_states
        chosen = [states[(len(states) - 1) * third // 3].float() for third in (1, 2, 3)]
        tokens = [functional.layer_norm(state, state.shape[-1:]) for state in chosen]
        parts = [part for state in tokens for part in (state[:, 0], state[:, 1:].mean(dim=1))]
        return torch.cat(parts, dim=1)


def with_layer_features(model: Model, reduced: torch.dtype | None) -> Model:
    """Any model but one of the DINO family stays as it is."""
    is_dino = getattr(getattr(model.network, "config", None), "model_type", "").startswith("dino")
    return replace(model, network=_LayerFeatures(model.network.base_model, reduced)) if is_dino else model
