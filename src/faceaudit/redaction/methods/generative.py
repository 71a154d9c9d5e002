"""A new face, inpainted from the surroundings alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from faceaudit.execution.progress import progress
from faceaudit.redaction.methods.filters import black_box
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch, redacted
from faceaudit.regions.crops import resized
from faceaudit.regions.frames import Frame
from faceaudit.regions.geometry import Window, square, window
from faceaudit.regions.region import Face

_CONTEXT = 1.6  # the model sees this many times the face, which frames it as a portrait
_LEAST_CONTEXT = 1.15  # times the redacted region
_BATCH = 16
_KEPT_SIDE = 512  # no model draws a face larger


def prepare(frames: Sequence[Frame], size: int | None, redactor: Redactor, seed: int) -> RedactPatch:
    """A face's noise depends on `seed` and its place in the set, never on its pixels. Doubtful ones go black."""
    everyone = [face for frame in frames for face in frame.faces]
    seeds = {face: seed * 2**32 + place for place, face in enumerate(everyone)}
    drawn = {face: np.zeros((1, 1, 3), np.uint8) for face in everyone if face.doubtful}
    inpainter = redactor.inpainter
    jobs = (job for job in _jobs(frames, redactor) if not job[0].doubtful)
    with progress("Drawing faces", len(everyone) - len(drawn)) as advance:
        while batch := list(islice(jobs, _BATCH)):
            faces, pictures, masks, places = zip(*batch, strict=True)
            filled = inpainter.fill(pictures, masks, [seeds[face] for face in faces])
            for face, picture, place in zip(faces, filled, places, strict=True):
                height, width = picture[place].shape[:2]
                drawn[face] = resized(picture[place], (min(width, _KEPT_SIDE), min(height, _KEPT_SIDE)))
            advance(len(batch))
    return lambda frame, face, patch: resized(drawn[face], (patch.shape[1], patch.shape[0]))


def _jobs(
    frames: Sequence[Frame], redactor: Redactor
) -> Iterator[tuple[Face, np.ndarray, np.ndarray, Window]]:
    """Each face's surroundings, the pixels to draw there, and where its own window lies among them."""
    region = redactor.mask
    for frame in frames:
        # Every face goes first: a neighbour's would otherwise be part of this one's surroundings.
        pixels = redacted(frame, frame.pixels(), lambda frame, face, patch: black_box(patch), region)
        holes = np.zeros(pixels.shape[:2], bool)
        masks = [region.pixels(face.box, pixels.shape) for face in frame.faces]
        for place, mask in masks:
            holes[place] |= mask
        for face, ((rows, columns), _) in zip(frame.faces, masks, strict=True):
            extents = np.array([square(face.box, _CONTEXT), square(region.box(face.box), _LEAST_CONTEXT)])
            context = window((*extents[:, :2].min(axis=0), *extents[:, 2:].max(axis=0)), pixels.shape)
            top, left = context[0].start, context[1].start
            own = slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)
            yield face, pixels[context].copy(), holes[context].copy(), own
