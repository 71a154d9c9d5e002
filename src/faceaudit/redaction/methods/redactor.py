"""What every method is: something that, shown a set of pictures, gives new pixels for each of their faces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import progress
from faceaudit.options import PathLike
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.portraits import Place, Portrait, framing, sketch
from faceaudit.regions.crops import resized
from faceaudit.regions.faces.detect import FaceDetector, default_detector
from faceaudit.regions.faces.pose import Pose
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Box
from faceaudit.regions.region import Face

if TYPE_CHECKING:
    from faceaudit.diffusion.inpainting import Inpainter

# New pixels for a face's window, given the window as it is. It is called from several threads.
type RedactPatch = Callable[[Frame, Face, np.ndarray], np.ndarray]

_INVENTED = 16  # faces in one run
_SKETCH_NOISE = 0.78
_PORTRAIT_BOX = np.array([0.25, 0.2, 0.75, 0.9])
_BATCH = 16


@dataclass(frozen=True)
class Redactor:
    """What methods need besides the pictures."""

    mask: Mask = field(default_factory=Mask)
    diffusion_model: PathLike | None = None
    runtime: Runtime = field(default_factory=Runtime)
    _invented: dict[int, Portrait] = field(default_factory=dict, compare=False)

    @cached_property
    def inpainter(self) -> Inpainter:
        from faceaudit.diffusion.inpainting import Inpainter

        return Inpainter(self.diffusion_model, self.runtime)

    @cached_property
    def detector(self) -> FaceDetector | None:
        """For poses. With none, every new face looks straight at the camera."""
        given = self.runtime.detector
        return None if str(given) == "none" else FaceDetector(given) if given else default_detector()

    def places(
        self, frame: Frame, faces: Sequence[Face], pixels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, dict[Face, Place]]:
        """The picture with all its faces blacked out, which pixels those are, and the place of each of `faces`."""
        pixels = frame.pixels() if pixels is None else pixels
        holes = self.mask.holes([face.box for face in frame.faces], pixels.shape)
        blanked, places = pixels * ~holes[..., None], {}
        for face in faces:
            pose = Pose.seen(pixels, face.box, self.detector) or Pose.facing(face.box)
            places[face] = Place.of(blanked, holes, self.mask.pixels(face.box, pixels.shape)[0], pose)
        return blanked, holes, places

    def drawn(self, starts: Sequence[np.ndarray], seeds: Sequence[int], noise: float) -> list[Portrait]:
        """The faces that the model makes of these rough portraits."""
        side, portraits = self.inpainter.side, []
        with progress("Drawing portraits", len(starts)) as advance:
            for first in range(0, len(starts), _BATCH):
                part = [resized(start, (side, side)) for start in starts[first : first + _BATCH]]
                whole = [np.ones((side, side), bool)] * len(part)
                for pixels in self.inpainter.redraw(part, whole, seeds[first : first + _BATCH], noise):
                    seen = Pose.seen(pixels, tuple(side * _PORTRAIT_BOX), self.detector)
                    portraits.append(Portrait(pixels, seen or framing(side)))
                advance(len(part))
        return portraits

    def invented(self, numbers: Sequence[int]) -> list[Portrait]:
        """Faces of nobody. A number gives the same one throughout a run."""
        numbers = [number % _INVENTED for number in numbers]
        if due := sorted(set(numbers) - self._invented.keys()):
            seeds = [self.runtime.seed * 2**32 + number for number in due]
            sketches = [sketch(self.inpainter.side, np.random.default_rng(seed)) for seed in seeds]
            self._invented.update(zip(due, self.drawn(sketches, seeds, _SKETCH_NOISE), strict=True))
        return [self._invented[number] for number in numbers]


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
