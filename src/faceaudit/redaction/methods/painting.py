"""What every method is: something that, shown a set of photos, can repaint each of their faces."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.engine.runtime import Runtime
from faceaudit.options import PathLike
from faceaudit.redaction.photos import Photo, Spot
from faceaudit.redaction.regions import Cover

if TYPE_CHECKING:
    from faceaudit.diffusion.inpainting import Inpainter

# New pixels for a spot's window, given the window as it is. It is called from several threads.
Paint = Callable[[Photo, Spot, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Studio:
    """What methods need besides the photos."""

    cover: Cover = field(default_factory=Cover)
    diffusion_model: PathLike | None = None
    runtime: Runtime = field(default_factory=Runtime)

    @cached_property
    def inpainter(self) -> "Inpainter":
        from faceaudit.diffusion.inpainting import Inpainter

        return Inpainter(self.diffusion_model, self.runtime)


def painted(photo: Photo, pixels: np.ndarray, paint: Paint, cover: Cover) -> np.ndarray:
    """A copy of the pixels with every spot redacted."""
    pixels = pixels.copy()
    for spot in reversed(photo.spots):  # where boxes overlap, the first and surest ends on top
        window, mask = cover.mask(spot.box, pixels.shape)
        patch = paint(photo, spot, pixels[window])
        pixels[window] = patch if mask.all() else np.where(mask[..., None], patch, pixels[window])
    return pixels
