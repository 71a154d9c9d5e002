"""What every method is: something that, shown a set of pictures, gives new pixels for each of their faces."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.engine.runtime import Runtime
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.regions.frames import Face, Frame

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
        window, inside = mask.pixels(face.box, pixels.shape)
        patch = redact_patch(frame, face, pixels[window])
        pixels[window] = patch if inside.all() else np.where(inside[..., None], patch, pixels[window])
    return pixels
