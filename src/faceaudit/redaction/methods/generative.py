"""A new face, inpainted from the surroundings alone."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from faceaudit.execution.progress import progress
from faceaudit.redaction.methods.filters import black_box
from faceaudit.redaction.methods.painting import Paint, Studio, painted
from faceaudit.redaction.photos import Photo, Spot, resized
from faceaudit.redaction.regions import Window, square, window

_CONTEXT = 1.6  # the model sees this many times the face, which frames it as a portrait
_LEAST_CONTEXT = 1.15  # times the redacted region
_BATCH = 16
_KEPT_SIDE = 512  # no model draws a face larger


def prepare(photos: Sequence[Photo], size: int | None, studio: Studio, seed: int) -> Paint:
    """A face's noise depends on `seed` and its place in the set, never on its pixels. Doubtful ones go black."""
    everyone = [spot for photo in photos for spot in photo.spots]
    seeds = {spot: seed * 2**32 + place for place, spot in enumerate(everyone)}
    drawn = {spot: np.zeros((1, 1, 3), np.uint8) for spot in everyone if spot.doubtful}
    inpainter, jobs = studio.inpainter, (job for job in _jobs(photos, studio) if not job[0].doubtful)
    with progress("Drawing faces", len(everyone) - len(drawn)) as advance:
        while batch := list(islice(jobs, _BATCH)):
            spots, pictures, masks, places = zip(*batch, strict=True)
            filled = inpainter.fill(pictures, masks, [seeds[spot] for spot in spots])
            for spot, picture, place in zip(spots, filled, places, strict=True):
                height, width = picture[place].shape[:2]
                drawn[spot] = resized(picture[place], (min(width, _KEPT_SIDE), min(height, _KEPT_SIDE)))
            advance(len(batch))
    return lambda photo, spot, patch: resized(drawn[spot], (patch.shape[1], patch.shape[0]))


def _jobs(photos: Sequence[Photo], studio: Studio) -> Iterator[tuple[Spot, np.ndarray, np.ndarray, Window]]:
    """Each face's surroundings, the pixels to draw there, and where its own window lies among them."""
    cover = studio.cover
    for photo in photos:
        # Every face goes first: a neighbour's would otherwise be part of this one's surroundings.
        pixels = painted(photo, photo.pixels(), lambda photo, spot, patch: black_box(patch), cover)
        holes = np.zeros(pixels.shape[:2], bool)
        masks = [cover.mask(spot.box, pixels.shape) for spot in photo.spots]
        for place, mask in masks:
            holes[place] |= mask
        for spot, ((rows, columns), _) in zip(photo.spots, masks, strict=True):
            frames = np.array([square(spot.box, _CONTEXT), square(cover.box(spot.box), _LEAST_CONTEXT)])
            context = window((*frames[:, :2].min(axis=0), *frames[:, 2:].max(axis=0)), pixels.shape)
            top, left = context[0].start, context[1].start
            own = slice(rows.start - top, rows.stop - top), slice(columns.start - left, columns.stop - left)
            yield spot, pixels[context].copy(), holes[context].copy(), own
