"""How much of a line can be read. What it says never leaves this file."""

from functools import cache

import cv2
import numpy as np

from faceaudit.regions.text.networks import network, run

_HEIGHT, _WIDEST = 48, 480
_SHARP = 30  # grey levels
_FIRST_IDEOGRAPH = "\u2e80"


def letters_read(pixels: np.ndarray, corners: np.ndarray, sure: float, flipped: bool) -> float:
    """The letters and digits that are read with this confidence. `corners` (4, 2) go round the line clockwise."""
    line = _straightened(pixels, corners)
    return _count(cv2.rotate(line, cv2.ROTATE_180) if flipped else line, sure)


def strokes_across(pixels: np.ndarray, corners: np.ndarray) -> float:
    """How many sharp edges the middle rows of a line cross. The rim of a mask has none, and any script many."""
    grey = cv2.cvtColor(_straightened(pixels, corners), cv2.COLOR_RGB2GRAY).astype(np.int16)
    rows = grey[_HEIGHT // 4 : -_HEIGHT // 4]
    steps = np.abs(rows[:, 4:] - rows[:, :-4]) > _SHARP
    return float((steps[:, 1:] & ~steps[:, :-1]).sum(axis=1).mean())


def _straightened(pixels: np.ndarray, corners: np.ndarray) -> np.ndarray:
    sides = np.linalg.norm(np.roll(corners, -1, axis=0) - corners, axis=1)
    rightwards = (np.roll(corners, -1, axis=0) - corners)[:, 0] / sides
    # A lone letter is taller than wide, so a side must be clearly longer to count as the line's direction.
    first = int(np.argmax(np.log(sides) + 0.5 * rightwards))
    width, height = max(1, round(sides[first])), max(1, round(sides[first - 1]))
    frame = np.float32([(0, 0), (width, 0), (width, height)])
    warp = cv2.getAffineTransform(np.float32(np.roll(corners, -first, axis=0)[:3]), frame)
    line = cv2.warpAffine(pixels, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)
    line = line[:, : round(_WIDEST / _HEIGHT * height)]
    size = max(_HEIGHT // 2, round(line.shape[1] * _HEIGHT / height)), _HEIGHT
    return cv2.resize(line, size, interpolation=cv2.INTER_AREA if height > _HEIGHT else cv2.INTER_CUBIC)


def _count(line: np.ndarray, sure: float) -> float:
    """Greedy CTC decoding: a run of one class is one character."""
    steps = run("rec", line)
    best = steps.argmax(axis=1)
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    confident = np.maximum.reduceat(steps.max(axis=1), starts) >= sure
    return float(_worth()[best[starts][confident]].sum())


@cache
def _worth() -> np.ndarray:
    """By class, of which the first is a blank and the last a space."""
    characters = ["", *network("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
    return np.array(list(map(_worth_of, characters)))


def _worth_of(character: str) -> float:
    """In letters. An ideograph says more than one does, and a digit less."""
    if character.isalpha():
        return 1.5 if character >= _FIRST_IDEOGRAPH else 1
    return 0.75 * character.isdigit()
