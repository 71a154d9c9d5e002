"""A new face that owes the old one nothing but its pose: a drawn portrait, inpainted into the surroundings."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from faceaudit.execution.progress import progress
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch
from faceaudit.regions.crops import resized
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Box, Window, square, window
from faceaudit.regions.region import Face

_CONTEXT = 1.6  # the model sees this many times the face, which frames it as a portrait
_LEAST_CONTEXT = 1.15  # times the redacted region
_BATCH = 16
_KEPT_SIDE = 512  # no model draws a face larger
_NOISE = 0.35  # with more, the pose is lost


def prepare(frames: Sequence[Frame], size: int | None, redactor: Redactor, seed: int) -> RedactPatch:
    """A face's noise depends on `seed` and its place in the set, never on its pixels. Doubtful ones go black."""
    everyone = [face for frame in frames for face in frame.faces]
    seeds = {face: seed * 2**32 + place for place, face in enumerate(everyone)}
    drawn = {face: np.zeros((1, 1, 3), np.uint8) for face in everyone if face.doubtful}
    sure = [face for face in everyone if not face.doubtful]
    portraits = dict(zip(sure, redactor.invented([seed + seeds[face] for face in sure]), strict=True))

    def jobs() -> Iterator[tuple[Face, np.ndarray, np.ndarray, Window]]:
        """Each face's surroundings with the portraits in them, the pixels to draw, and its own window there."""
        for frame in frames:
            pixels, holes, places = redactor.places(
                frame, [face for face in frame.faces if face in portraits]
            )
            for face, place in reversed(places.items()):
                own = redactor.mask.pixels(face.box, pixels.shape)[0]
                pixels[own] = np.where(holes[own][..., None], place.filled(portraits[face]), pixels[own])
            for face in places:
                rows, columns = redactor.mask.pixels(face.box, pixels.shape)[0]
                context = _context(face.box, redactor.mask, pixels.shape)
                top, left = context[0].start, context[1].start
                own = (
                    slice(rows.start - top, rows.stop - top),
                    slice(columns.start - left, columns.stop - left),
                )
                yield face, pixels[context].copy(), holes[context].copy(), own

    with progress("Drawing faces", len(portraits)) as advance:
        for batch in batched(jobs(), _BATCH, strict=False):
            faces, pictures, masks, windows = zip(*batch, strict=True)
            filled = redactor.inpainter.redraw(pictures, masks, [seeds[face] for face in faces], _NOISE)
            for face, picture, own in zip(faces, filled, windows, strict=True):
                height, width = picture[own].shape[:2]
                drawn[face] = resized(picture[own], (min(width, _KEPT_SIDE), min(height, _KEPT_SIDE)))
            advance(len(batch))
    return lambda frame, face, patch: resized(drawn[face], (patch.shape[1], patch.shape[0]))


def _context(face: Box, mask: Mask, shape: tuple[int, ...]) -> Window:
    """What the model is shown of a picture, to draw this face."""
    extents = np.array([square(face, _CONTEXT), square(mask.box(face), _LEAST_CONTEXT)])
    return window((*extents[:, :2].min(axis=0), *extents[:, 2:].max(axis=0)), shape)
