"""More queries from the same pictures, for `--thorough`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.pictures import read_picture

_KEPT = 0.92
# Whether to mirror, and where the crop lies in its slack (down, across); None keeps the whole picture.
PERTURBATIONS = [(True, None), (False, (0.2, 0.8)), (True, (0.8, 0.2))]


class Perturbed(Sequence[np.ndarray]):
    """Pictures mirrored and shifted as they are asked for, so that they never all lie in memory."""

    def __init__(self, pictures: Sequence[Path], mirror: bool, place: tuple[float, float] | None) -> None:
        self._pictures, self._mirror, self._place = pictures, mirror, place

    def __len__(self) -> int:
        return len(self._pictures)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Perturbed(self._pictures[index], self._mirror, self._place)
        pixels = read_picture(self._pictures[index], at_least=512)
        if self._place:
            height, width = (round(side * _KEPT) for side in pixels.shape[:2])
            top = round(self._place[0] * (pixels.shape[0] - height))
            left = round(self._place[1] * (pixels.shape[1] - width))
            pixels = pixels[top : top + height, left : left + width]
        return np.ascontiguousarray(pixels[:, ::-1] if self._mirror else pixels)
