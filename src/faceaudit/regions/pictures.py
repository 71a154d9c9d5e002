"""Frames as somebody gets to see them, and the crops that are cut from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from faceaudit.execution.threads import prefetch
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import Face


@dataclass(frozen=True)
class Crop:
    views: tuple[str, ...]  # both, where the face is the whole picture
    variants: tuple[str, ...]  # of the attacks that use it
    cut: Callable[[np.ndarray, Face, int], np.ndarray]  # pixels, face and side to a square picture


@dataclass(frozen=True, eq=False)
class Pictures:
    """They are made on demand, so that only small crops stay in memory."""

    frames: Sequence[Frame]
    shown: Callable[[Frame], np.ndarray] = Frame.pixels
    follows_boxes: bool = False  # it can also show a frame whose faces have been moved

    def cut(self, crops: Sequence[Crop], side: int) -> list[np.ndarray]:
        """Per crop, uint8 of shape (named faces, side, side, 3)."""
        starts = np.cumsum([0] + [len(frame.named) for frame in self.frames]).tolist()
        arrays = [np.empty((starts[-1], side, side, 3), np.uint8) for _ in crops]

        def fill(first: int) -> None:
            for frame, start in zip(self.frames[first : first + 16], starts[first:], strict=False):
                pixels = self.shown(frame)
                for row, face in enumerate(frame.named, start):
                    for crop, array in zip(crops, arrays, strict=True):
                        array[row] = crop.cut(pixels, face, side)

        list(prefetch(fill, range(0, len(self.frames), 16)))
        return arrays
