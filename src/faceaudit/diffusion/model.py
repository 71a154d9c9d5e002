"""A latent diffusion model's parts, behind the few operations that editing and inpainting need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from faceaudit.diffusion.attention import Recording, Replay, install
from faceaudit.diffusion.schedule import NoiseSchedule
from faceaudit.errors import InputError

PERSON = "a photo of a person"


@dataclass
class Diffusion:
    """Latents, embeddings and outputs are float32 on the UNet's device, whatever the networks compute in."""

    unet: Any
    vae: Any
    text_encoder: Any
    tokenizer: Any
    schedule: NoiseSchedule

    def __post_init__(self) -> None:
        install(self.unet)
        for network in (self.unet, self.vae, self.text_encoder):
            network.eval().requires_grad_(False)
        for network in (self.unet, self.vae):
            network.to(memory_format=torch.channels_last)
        # diffusers finds these by walking the parameters, at every access.
        self.device: torch.device = self.unet.device
        self.dtype: torch.dtype = self.unet.dtype
        self.latent_side: int = self.unet.config.sample_size
        self.side: int = self.latent_side * 2 ** (len(self.vae.config.block_out_channels) - 1)
        self.tokens: int = self.text_encoder.config.max_position_embeddings
        self.inpaints: bool = self.unet.config.in_channels == 2 * self.vae.config.latent_channels + 1
        self.plain: bool = self.unet.config.in_channels == self.vae.config.latent_channels
        self._embeddings: dict[str, Tensor] = {}

    def tokenize(self, prompt: str) -> list[int]:
        ids: list[int] = self.tokenizer(prompt, verbose=False).input_ids
        if len(ids) > self.tokens:
            raise InputError(
                f"The prompt `{prompt}` has {len(ids)} tokens, and the model reads {self.tokens}. Shorten it."
            )
        return ids

    def embed(self, prompts: Sequence[str]) -> Tensor:
        """Shape (N, tokens, width)."""
        for prompt in set(prompts) - set(self._embeddings):
            ids = self.tokenize(prompt)
            padded = torch.tensor([ids + [self.tokenizer.pad_token_id] * (self.tokens - len(ids))])
            embedding = self.text_encoder(padded.to(self.text_encoder.device))[0][0]
            self._embeddings[prompt] = embedding.to(self.device, torch.float32)
        return torch.stack([self._embeddings[prompt] for prompt in prompts])

    def predict(
        self, latents: Tensor, timestep: int, text: Tensor, control: Recording | Replay | None = None
    ) -> Tensor:
        # A plain number would be copied to the GPU, and that copy waits for all earlier work.
        time = torch.full((1,), timestep, device=self.device)
        keywords = {"cross_attention_kwargs": {"control": control}}
        return self.unet(latents.to(self.dtype), time, text.to(self.dtype), **keywords).sample.float()

    def encode(self, pixels: np.ndarray) -> Tensor:
        """uint8 (N, side, side, 3), or floats on that scale, to latents (N, C, h, w)."""
        scaled = torch.from_numpy(pixels).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1
        parts = [self.vae.encode(part).latent_dist.mean for part in scaled.to(self.vae.dtype).split(4)]
        return torch.cat(parts).float() * self.vae.config.scaling_factor

    def decode(self, latents: Tensor) -> np.ndarray:
        """Latents to uint8 (N, side, side, 3)."""
        unscaled = (latents / self.vae.config.scaling_factor).to(self.vae.dtype)
        # At full size the decoder needs far more memory per picture than the UNet does.
        pictures = torch.cat([self.vae.decode(part).sample for part in unscaled.split(4)]).float()
        if not pictures.isfinite().all():
            remedy = "Check its weights" if self.dtype == torch.float32 else "Try --precision float32"
            raise InputError(f"The diffusion model produced NaN instead of a picture. {remedy}.")
        return ((pictures + 1) * 127.5).round().clamp(0, 255).byte().permute(0, 2, 3, 1).cpu().numpy()
