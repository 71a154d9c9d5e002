"""Finding text of any size. What the network is unsure of is settled by trying to read it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from faceaudit.regions.changes import CELL
from faceaudit.regions.geometry import Box, area, shared_area, window
from faceaudit.regions.pyramid import SHRINK, shrunk
from faceaudit.regions.region import TEXT, Region
from faceaudit.regions.text.lines import Line, lines_in
from faceaudit.regions.text.reading import letters_read, strokes_across

_SMALL_PICTURE = 320  # pixels, up to which one is searched at its full size
_LIKELY, _CERTAIN, _UNMISTAKABLE = 0.5, 0.85, 0.94  # probabilities
# Heights of a line with its rim, in pixels of the copy that it is found in.
_LOWEST, _HIGHEST_UNREAD, _LOWEST_IN_A_LATER_COPY = 5, 48, 12
_SAME_LINE = 0.8  # of its core, within another's mask
_LEGIBLE_HEIGHT, _LEAST_STROKES, _LEAST_IN_A_WORD = 16, 6, 3.5
_WORD = 1.15  # times its height
_LONG = 1.4  # times its height, from which a line may be more than one letter
# Shares of the picture's height. Wheels and pets pass for large letters, and the reader guesses at them.
_LARGE, _HUGE = 0.15, 0.35
_LETTERED, _DARK = 45, 24  # grey levels
_MOSTLY = 0.7
# Of a line's height and in pixels, which take in the rest of a plate or a badge.
_AROUND, _UNSURE_EDGE = 0.08, 6


@dataclass(frozen=True)
class TextDetector:
    """Any thread may use it. At three quarters of their size, letters are still found from a height of six pixels."""

    scale: float = 0.75
    letters: int = 2
    confidence: float = 0.5  # of each of those letters
    reads_all: bool = False

    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> list[Region]:
        found: list[Line] = []
        self._search(pixels, found)
        if (bright := _brightened(pixels)) is not None:
            self._search(bright, found)
        return [Region(_masked(line), kind=TEXT, score=max(line.probability, _LIKELY)) for line in found]

    def _search(self, pixels: np.ndarray, found: list[Line]) -> None:
        unread = self._sift(pixels, self._lines(pixels), found)
        # A label or a sign may be taken for one large letter, which hides the lines in it until it is searched alone.
        for line in unread:
            like_a_sign = line.probability >= _LIKELY and _LARGE / 2 < line.height / _measure(pixels) < _HUGE
            if like_a_sign and not _is_known(line, found):
                self._sift(pixels, _lines_within(line, pixels), found, vouched=False)

    def _lines(self, pixels: np.ndarray) -> Iterator[Line]:
        scale, lowest = max(self.scale, min(1, _SMALL_PICTURE / max(pixels.shape[:2]))), _LOWEST
        copy = shrunk(pixels, 1 / scale)
        while True:
            yield from lines_in(copy, scale, lowest)
            if min(copy.shape[:2]) < SHRINK * _HIGHEST_UNREAD:
                return
            copy, scale, lowest = shrunk(copy, SHRINK), scale / SHRINK, _LOWEST_IN_A_LATER_COPY

    def _sift(
        self, pixels: np.ndarray, lines: Iterable[Line], found: list[Line], vouched: bool = True
    ) -> list[Line]:
        """Adds those that are text to `found`, and returns the rest."""
        unread: list[Line] = []
        for line in sorted(lines, key=lambda line: (line.probability < _CERTAIN, line.height)):
            if not _is_known(line, found):
                plain = _is_unmistakable(line, pixels) or (
                    vouched and self._needs_no_reading(line, found, pixels)
                )
                is_text = plain or self._can_be_read(line, pixels)
                (found if is_text else unread).append(line)
        return unread

    def _needs_no_reading(self, line: Line, found: Sequence[Line], pixels: np.ndarray) -> bool:
        """If the network is certain of it, or it is likely and no higher than text that the picture surely has."""
        highest = min(_HIGHEST_UNREAD / self.scale, _LARGE * _measure(pixels), _HUGE * min(pixels.shape[:2]))
        small = line.scale >= self.scale and line.height <= highest
        beside_others = line.probability >= _LIKELY and any(line.height <= one.height for one in found)
        plain = (
            small and line.length >= _LONG * line.height and (line.probability >= _CERTAIN or beside_others)
        )
        return plain and not self.reads_all

    def _can_be_read(self, line: Line, pixels: np.ndarray) -> bool:
        size = line.height / _measure(pixels)
        if line.length < _LONG * line.height and (line.probability < _CERTAIN or size > _HUGE):
            return False
        letters = max(self.letters, 3 if size > _LARGE else 0)
        confidence = LEGIBLE.confidence if size > _HUGE else self.confidence
        upright = np.ptp(line.corners[:, 0]) > np.ptp(line.corners[:, 1])
        ways = (False, True) if not upright or (self.reads_all and line.probability >= _LIKELY) else (False,)
        return any(letters_read(pixels, line.corners, confidence, flipped) >= letters for flipped in ways)


# The audit searches at the full size, and holds against a release only what can be read, or plainly could be.
LEGIBLE = TextDetector(scale=1, letters=3, confidence=0.9, reads_all=True)


def lettered(pixels: np.ndarray) -> np.ndarray:
    """The cells in which strong edges lie as close together as in letters. One outline alone is not enough."""
    edges = cv2.morphologyEx(
        cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)
    )
    grid = cv2.resize(edges, [-(-side // CELL) for side in edges.shape[::-1]], interpolation=cv2.INTER_AREA)
    return cv2.dilate(cv2.blur(grid, (4, 2)), np.ones((3, 3), np.uint8)) > _LETTERED


def core_of(box: Box) -> Box:
    """The letters in a box that was found here, without what was added around them."""
    rim = 0.3 * min(box[2] - box[0], box[3] - box[1])
    return box[0] + rim, box[1] + rim, box[2] - rim, box[3] - rim


def _brightened(pixels: np.ndarray) -> np.ndarray | None:
    """A picture that is mostly dark, as a viewer would brighten it. Black masks and bars count for nothing."""
    step = max(pixels.shape[:2]) // 128 + 1
    levels = pixels[::step, ::step].max(axis=2)
    dark = levels[(levels > 0) & (levels < _DARK)]
    if dark.size < _MOSTLY * np.count_nonzero(levels) or dark.size < levels.size / 10:
        return None
    return cv2.convertScaleAbs(pixels, alpha=200 / max(np.quantile(dark, 0.98), 6))


def _lines_within(line: Line, pixels: np.ndarray) -> Iterator[Line]:
    rows, columns = window(line.box(0), pixels.shape)
    scale = min(1, _SMALL_PICTURE / 2 / line.height)
    closer = lines_in(shrunk(pixels[rows, columns], 1 / scale), scale, _LOWEST, (columns.start, rows.start))
    return (one for one in closer if one.height < line.height / 1.5)


def _measure(pixels: np.ndarray) -> int:
    """What a line is large against. In a small window of a frame, any line would be."""
    return max(min(pixels.shape[:2]), _SMALL_PICTURE)


def _is_unmistakable(line: Line, pixels: np.ndarray) -> bool:
    """Such a line counts unread, since the reader knows no Cyrillic, Arabic or most other scripts."""
    if line.probability < _UNMISTAKABLE or line.height < _LEGIBLE_HEIGHT:
        return False
    if line.length >= 3 * line.height:
        return strokes_across(pixels, line.corners) >= _LEAST_STROKES
    # A short name on a badge. Anything large of that shape is a wheel or a mask.
    word = line.length >= _WORD * line.height and line.height <= _LARGE * _measure(pixels)
    return word and strokes_across(pixels, line.corners) >= _LEAST_IN_A_WORD


def _masked(line: Line) -> Box:
    return line.box(_AROUND * line.height + _UNSURE_EDGE)


def _is_known(line: Line, found: Sequence[Line]) -> bool:
    """Whether it was found already, or is only the haze around far smaller lines that were."""
    core = line.box(-0.2 * line.height)
    for one in found:
        shared = shared_area(core, mask := _masked(one))
        if shared > _SAME_LINE * area(core) or (
            line.height > 2.5 * one.height and shared > _SAME_LINE * area(mask)
        ):
            return True
    return False
