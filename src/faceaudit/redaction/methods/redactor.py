"""What every method is: something that, shown a set of pictures, gives new pixels for each of their faces."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.engine.runtime import Runtime
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Box
from faceaudit.regions.region import Face

if TYPE_CHECKING:
    from faceaudit.diffusion.inpainting import Inpainter

# New pixels for a face's window, given the window as it is. It is called from several threads.
type RedactPatch = Callable[[Frame, Face, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Redactor:
    """What methods need besides the pictures."""

    mask: Mask = field(default_factory=Mask)
    diffusion_model: PathLike | None = None
    runtime: Runtime = field(default_factory=Runtime)

    @cached_property
    def inpainter(self) -> Inpainter:
        from faceaudit.diffusion.inpainting import Inpainter

        return Inpainter(self.diffusion_model, self.runtime)


def redacted(frame: Frame, pixels: np.ndarray, redact_patch: RedactPatch, mask: Mask) -> np.ndarray:
    """A copy of the pixels with every face redacted."""
    pixels = pixels.copy()
    for face in reversed(frame.faces):  # where boxes overlap, the first and surest ends on top
        cover(pixels, face.box, mask, partial(redact_patch, frame, face))
    return pixels


def cover(pixels: np.ndarray, box: Box, mask: Mask, change: Callable[[np.ndarray], np.ndarray]) -> None:
    """In place, in a picture or in one plane of a frame."""
    window, inside = mask.pixels(box, pixels.shape)
    patch = change(pixels[window])
    pixels[window] = patch if inside.all() else np.where(inside.T, patch.T, pixels[window].T).T
