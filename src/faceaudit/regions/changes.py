"""Searching just the parts of a frame that an earlier one, which was searched whole, does not explain."""

from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from faceaudit.regions.geometry import Box, Window, grown, overlap, window
from faceaudit.regions.pyramid import SHRINK, SMALLEST_COPY, shrunk
from faceaudit.regions.region import Region
from faceaudit.regions.windows import windows_around

CELL = 8  # pixels of the frame
_SKETCH = 2  # from the frame to its sketch, in which the smallest face still has a few pixels
# Differences count by the root of the light, so that a face in the dark is as new as a lit one.
_ROOT = (16 * np.sqrt(np.arange(256) + 1.0) - 1).round().astype(np.uint8)
_NEW = 10  # levels by which a cell differs on average; a coder's noise stays under it
_STRAYED = 0.12  # of its size, by which a known region moves before it is sought again
_MARGIN = 3  # cells around a change
_LARGE = 96  # pixels, from which a region is found in a shrunken copy too
_WORTH_A_LOOK = 0.3  # score
_SMALLEST_FLOW = 32  # pixels of a sketch; optical flow fails on less


def sketch_of(pixels: np.ndarray) -> np.ndarray:
    """What is compared of an RGB frame."""
    height, width = (-(-side // CELL) * CELL for side in pixels.shape[:2])
    below, beside = height - pixels.shape[0], width - pixels.shape[1]
    if below or beside:
        pixels = cv2.copyMakeBorder(pixels, 0, below, 0, beside, cv2.BORDER_REPLICATE)
    small = cv2.resize(pixels, (width // _SKETCH, height // _SKETCH), interpolation=cv2.INTER_AREA)
    return cv2.LUT(cv2.blur(small, (2, 2)), _ROOT)


def changed_cells(sketch: np.ndarray, earlier: np.ndarray, known: Iterable[Box]) -> np.ndarray:
    """What neither stood still nor merely moved, and wherever the earlier frame's `known` regions have moved to."""
    cells = _differing(sketch, earlier)
    if not cells.any() or min(sketch.shape[:2]) < _SMALLEST_FLOW:
        return cells
    now, then = (cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in (sketch, earlier))
    flow = cv2.DISOpticalFlow.create(cv2.DISOpticalFlow_PRESET_ULTRAFAST).calc(now, then, None)
    height, width = now.shape
    flow[..., 0] += np.arange(width, dtype=np.float32)
    flow[..., 1] += np.arange(height, dtype=np.float32)[:, None]
    moved = cv2.remap(earlier, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    new = cells & _differing(sketch, moved)
    # A track is only a guess between two sightings, and may stop at the first.
    step = CELL // _SKETCH
    sources = flow[step // 2 :: step, step // 2 :: step] * _SKETCH
    places = np.moveaxis(np.indices(cells.shape)[::-1], 0, -1) * CELL + CELL / 2
    distance = np.abs(sources - places).max(axis=2)
    reach = float(distance.max()) + CELL
    for x1, y1, x2, y2 in known:
        near = window(tuple(np.divide((x1 - reach, y1 - reach, x2 + reach, y2 + reach), CELL)), cells.shape)
        inside = ((sources[near] >= (x1, y1)) & (sources[near] <= (x2, y2))).all(axis=2)
        new[near] |= inside & (distance[near] > _STRAYED * min(x2 - x1, y2 - y1))
    return new


def found_at(
    cells: np.ndarray, pixels: np.ndarray, find: Callable[[np.ndarray], Sequence[Region]], outlined: bool
) -> list[Region]:
    """In windows around the cells, and what is too large for its window in a shrunken copy of the frame.

    Where the cells have `outlined` all that is sought, the windows are enough.
    """
    if not (windows := windows_around(cells, pixels.shape, _MARGIN)):
        return []
    if min(pixels.shape[:2]) <= SMALLEST_COPY or pixels[windows[0]].shape == pixels.shape:
        return list(find(pixels))

    def within(at: Window) -> list[Region]:
        return [one.moved(1, 1, at[1].start, at[0].start) for one in find(pixels[at])]

    if outlined:
        return [one for at in windows for one in within(at)]
    found = []
    for at in windows:
        for one in within(at):
            needed = window(grown(one.box, *[0.1] * 4), pixels.shape)
            if all(
                has.start <= part.start and part.stop <= has.stop
                for has, part in zip(at, needed, strict=True)
            ):
                found.append(one)
            # At a window's edge, a face is cut short, and much that is none looks like a part of one.
            elif (one.score or 0) >= _WORTH_A_LOOK and one.box[2] - one.box[0] < _LARGE:
                wider = within(window(grown(one.box, *[0.8] * 4), pixels.shape))
                found += [other for other in wider if overlap(one.box, other.box) > 0.25]
    return found + [
        one
        for one in (seen.moved(SHRINK, SHRINK) for seen in find(shrunk(pixels, SHRINK)))
        if cells[window(one.moved(1 / CELL, 1 / CELL).box, cells.shape)].any()
        and not any(overlap(one.box, other.box) > 0.6 and not other.doubtful for other in found)
    ]


def _differing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    shrink = _SKETCH / CELL
    means = cv2.resize(cv2.absdiff(first, second), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    red, green, blue = cv2.split(means)
    return cv2.max(cv2.max(red, green), blue) > _NEW
