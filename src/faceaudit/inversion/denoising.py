"""A diffusion model as a second prior: it redraws each rebuilt face as a photo (SDEdit, Meng et al. 2022)."""

from itertools import pairwise

import numpy as np
import torch

from faceaudit.data.pictures import read_fitted
from faceaudit.diffusion.model import PERSON, Diffusion
from faceaudit.errors import InputError
from faceaudit.execution.progress import progress

_STEPS, _NOISE = 4, 0.3  # the share of the schedule that is added and removed again
_BATCH = 4


@torch.inference_mode()
def redrawn(model: Diffusion, pictures: np.ndarray, seed: int) -> np.ndarray:
    """uint8 pictures, at the size that they came in."""
    if not model.plain:
        raise InputError("--diffusion-model must be a text-to-image model, not one for inpainting.")
    generator, times, found = torch.Generator().manual_seed(seed), model.schedule.even(_STEPS, _NOISE), []
    with progress("Redrawing", len(pictures)) as advance:
        for batch in np.split(pictures, range(_BATCH, len(pictures), _BATCH)):
            clean = model.encode(
                np.stack([read_fitted(one, (model.side, model.side), None) for one in batch])
            )
            noise = torch.randn(clean.shape, generator=generator).to(model.device)
            latents, text = model.schedule.noised(clean, noise, times[0]), model.embed([PERSON] * len(batch))
            for now, then in pairwise(times):
                latents = model.schedule.step(latents, model.predict(latents, now, text), now, then)
            found += [read_fitted(one, pictures.shape[1:3], None) for one in model.decode(latents)]
            advance(len(batch))
    return np.stack(found)
