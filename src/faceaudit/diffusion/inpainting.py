"""Redrawing part of a picture from a rough version of it (SDEdit, Meng et al. 2022)."""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise

import cv2
import numpy as np
import torch
from torch.nn.functional import max_pool2d

from faceaudit.diffusion.loading import STABLE_DIFFUSION_INPAINTING, find_diffusion
from faceaudit.diffusion.model import PERSON
from faceaudit.engine.batches import Batches
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.regions.crops import spread

_STEPS = 18  # for the whole schedule
_GUIDED_FROM = 0.55  # the prompt decides what is drawn while the noise is so high; later it only costs a pass
_GUIDANCE = 5.0
_CHOICES = "Name a model's folder with --diffusion-model, or use --method black-box, which needs no model."
_GREY = 128


class Inpainter:
    """Works with an inpainting UNet or a plain one. `model` is a folder, a hub id, or None for the default."""

    def __init__(self, model: PathLike | None = None, runtime: Runtime | None = None) -> None:
        runtime = runtime or Runtime()
        self.source = find_diffusion(model or STABLE_DIFFUSION_INPAINTING, runtime, _CHOICES)
        self._model = self.source.load(runtime)
        if not self._model.inpaints and not self._model.plain:
            raise InputError(f"{model} is neither a text-to-image nor an inpainting model. {_CHOICES}")
        self._batches = Batches(runtime.batch_size or {"cpu": 4, "mps": 2}.get(self._model.device.type, 8))
        self.side = self._model.side

    def redraw(
        self, pictures: Sequence[np.ndarray], masks: Sequence[np.ndarray], seeds: Sequence[int], noise: float
    ) -> list[np.ndarray]:
        """Each RGB uint8 picture with the pixels under its boolean mask drawn again, and no others.

        What they show guides the drawing, less so with more `noise` (0 to 1). A picture is scaled to the model's size,
        so it should be a crop that frames one face as a portrait.
        """
        return self._batches.map(partial(self._redraw, noise), list(zip(pictures, masks, seeds, strict=True)))

    def _redraw(self, noise: float, batch: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> list[np.ndarray]:
        pictures, masks, seeds = zip(*batch, strict=True)
        squares = [_square(picture, mask, self._model.side) for picture, mask, _ in batch]
        pixels, holes = map(np.stack, zip(*squares, strict=True))
        # A rim is drawn too, so that the face runs on past the hole and its colours can be compared there.
        reach = np.ones((2 * (self._model.side // 32) + 3,) * 2, np.uint8)
        grown = np.stack([cv2.dilate(hole.astype(np.uint8), reach) > 0 for hole in holes])
        drawn = self._model.decode(self._sample(pixels, grown, seeds, noise)).astype(np.float32)
        rims = grown & ~holes
        drawn += np.stack([spread(*parts, cells=32) for parts in zip(pixels - drawn, rims, strict=True)])
        return [_pasted(*parts) for parts in zip(_bytes(drawn), pictures, masks, strict=True)]

    @torch.no_grad()
    def _sample(
        self, pixels: np.ndarray, holes: np.ndarray, seeds: Sequence[int], top: float
    ) -> torch.Tensor:
        model, count = self._model, len(seeds)
        hole = torch.from_numpy(holes)[:, None].to(model.device, torch.float32)
        hole = max_pool2d(hole, model.side // model.latent_side)
        known = shown = model.encode(pixels)
        if model.inpaints:  # it was trained on grey holes
            shown = model.encode(np.where(holes[..., None], np.uint8(_GREY), pixels))
        times = model.schedule.even(round(_STEPS * top), top)
        # Drawn for each picture, so that neither the device nor the batch changes a face. torch's generator
        # would read only a seed's low 32 bits.
        shape = (2 * len(times), *known.shape[1:])
        noises = [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
        noise = iter(torch.from_numpy(np.stack(noises, 1)).to(model.device))
        text = model.embed([""] * count + [PERSON] * count)
        latents = model.schedule.noised(known, next(noise), times[0])
        for now, then in pairwise(times):
            if model.inpaints:
                inputs = torch.cat([latents, hole, shown], 1)
            else:
                inputs = latents = model.schedule.noised(known, next(noise), now).lerp(latents, hole)
            if now > _GUIDED_FROM * len(model.schedule.signal):
                negative, positive = model.predict(inputs.repeat(2, 1, 1, 1), now, text).chunk(2)
                output = negative.lerp(positive, _GUIDANCE)
            else:
                output = model.predict(inputs, now, text[count:])
            latents = model.schedule.random_step(latents, output, now, then, next(noise))
        return latents if model.inpaints else known.lerp(latents, hole)


def _square(picture: np.ndarray, mask: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture padded and scaled to (side, side), and its mask likewise."""
    padding = [(before, max(mask.shape) - length - before) for before, length in _placement(mask.shape)]
    pixels = _resized(np.pad(picture, [*padding, (0, 0)], mode="edge"), side)
    hole = _resized(np.pad(mask, padding, mode="edge").astype(np.float32), side) != 0
    return pixels, hole


def _bytes(pixels: np.ndarray) -> np.ndarray:
    return pixels.round().clip(0, 255).astype(np.uint8)


def _pasted(drawn: np.ndarray, picture: np.ndarray, mask: np.ndarray) -> np.ndarray:
    (top, height), (left, width) = _placement(mask.shape)
    drawn = _resized(drawn, max(mask.shape))[top : top + height, left : left + width]
    return np.where(mask[..., None], drawn, picture)


def _placement(shape: tuple[int, ...]) -> list[tuple[int, int]]:
    """Where each axis starts in the enclosing square, and its length."""
    return [((max(shape) - length) // 2, length) for length in shape]


def _resized(square: np.ndarray, side: int) -> np.ndarray:
    method = cv2.INTER_AREA if side < len(square) else cv2.INTER_CUBIC
    return cv2.resize(square, (side, side), interpolation=method)
