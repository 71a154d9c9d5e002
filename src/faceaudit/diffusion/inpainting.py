"""A new face, drawn from its surroundings alone."""

from collections.abc import Sequence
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

STEPS = 16
GUIDED_STEPS = 6  # the prompt decides what is drawn while the noise is high; later it only costs a pass
GUIDANCE = 5.0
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

    def fill(
        self, pictures: Sequence[np.ndarray], masks: Sequence[np.ndarray], seeds: Sequence[int]
    ) -> list[np.ndarray]:
        """Each RGB uint8 picture with the pixels under its boolean mask replaced, and no others.

        A picture is scaled to the model's size, so it should be a crop that frames one face as a portrait.
        """
        # Blanked before anything else: resizing and encoding would each carry the face past its mask.
        pairs = zip(pictures, masks, strict=True)
        blanked = [np.where(mask[..., None], np.uint8(_GREY), picture) for picture, mask in pairs]
        return self._batches.map(self._fill, list(zip(blanked, masks, seeds, strict=True)))

    def _fill(self, batch: Sequence[tuple[np.ndarray, np.ndarray, int]]) -> list[np.ndarray]:
        pictures, masks, seeds = zip(*batch, strict=True)
        squares = [_square(picture, mask, self._model.side) for picture, mask, _ in batch]
        pixels, holes = map(np.stack, zip(*squares, strict=True))
        # A rim is drawn too, so that the face runs on past the hole and its colours can be compared there.
        reach = np.ones((2 * (self._model.side // 32) + 3,) * 2, np.uint8)
        grown = np.stack([cv2.dilate(hole.astype(np.uint8), reach) > 0 for hole in holes])
        drawn = self._model.decode(self._sample(pixels, grown, seeds)).astype(np.float32)
        rims = grown & ~holes
        drawn += np.stack([_spread(*parts, cells=32) for parts in zip(pixels - drawn, rims, strict=True)])
        return [_pasted(*parts) for parts in zip(_bytes(drawn), pictures, masks, strict=True)]

    @torch.no_grad()
    def _sample(self, pixels: np.ndarray, holes: np.ndarray, seeds: Sequence[int]) -> torch.Tensor:
        model, count = self._model, len(seeds)
        hole = torch.from_numpy(holes)[:, None].to(model.device, torch.float32)
        hole = max_pool2d(hole, model.side // model.latent_side)
        # An inpainting UNet was trained on grey holes. A plain one would take the grey's edge for content.
        shown = np.where(holes[..., None], np.uint8(_GREY), pixels) if model.inpaints else pixels
        known = model.encode(shown)
        # Drawn for each picture, so that neither the device nor the batch changes a face. torch's generator
        # would read only a seed's low 32 bits.
        shape = (2 * STEPS + 1, *known.shape[1:])
        noises = [np.random.default_rng(seed).standard_normal(shape, np.float32) for seed in seeds]
        noise = iter(torch.from_numpy(np.stack(noises, 1)).to(model.device))
        text = model.embed([""] * count + [PERSON] * count)
        # A plain UNet looks around too little to match the lighting, so it starts from the border's colours.
        times = model.schedule.even(STEPS, top=0.98 if model.inpaints else 0.8)
        latents = next(noise) if model.inpaints else model.schedule.noised(known, next(noise), times[0])
        for index, (now, then) in enumerate(pairwise(times)):
            if model.inpaints:
                inputs = torch.cat([latents, hole, known], 1)
            else:
                inputs = latents = model.schedule.noised(known, next(noise), now).lerp(latents, hole)
            if index < GUIDED_STEPS:
                negative, positive = model.predict(inputs.repeat(2, 1, 1, 1), now, text).chunk(2)
                output = negative.lerp(positive, GUIDANCE)
            else:
                output = model.predict(inputs, now, text[count:])
            latents = model.schedule.random_step(latents, output, now, then, next(noise))
        return latents if model.inpaints else known.lerp(latents, hole)


def _square(picture: np.ndarray, mask: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The picture padded and scaled to (side, side), its hole filled from the border, and that hole."""
    padding = [(before, max(mask.shape) - length - before) for before, length in _placement(mask.shape)]
    pixels = _resized(np.pad(picture, [*padding, (0, 0)], mode="edge"), side)
    hole = _resized(np.pad(mask, padding, mode="edge").astype(np.float32), side) != 0
    return np.where(hole[..., None], _bytes(_spread(pixels.astype(np.float32), ~hole, cells=2)), pixels), hole


def _spread(values: np.ndarray, known: np.ndarray, cells: int) -> np.ndarray:
    """A smooth field, shape (side, side, 3), that follows `values` near where they are `known`.

    It fades to zero over about the side divided by `cells`.
    """
    if len(known) <= cells:
        return np.zeros_like(values)
    weight = cv2.pyrDown(known.astype(np.float32))
    means = cv2.pyrDown(values * known[..., None]) / np.maximum(weight, 1e-6)[..., None]
    trust = np.minimum(2 * weight, 1)[..., None]
    return cv2.pyrUp(trust * means + (1 - trust) * _spread(means, weight, cells), dstsize=known.shape)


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
