"""The kinds of region. Each is found by a detector of its own, and then stored, tracked and masked like any other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from faceaudit.options import PathLike
from faceaudit.regions.faces.turns import TurningDetector
from faceaudit.regions.region import FACE, Region


class Detector(Protocol):
    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> Sequence[Region]:
        """In RGB pixels, from any thread. `turns` are the quarter turns that may set them upright; None is all."""


@dataclass(frozen=True)
class RegionKind:
    plural: str
    detector: Callable[[PathLike | None, float], Detector]  # from --detector and the least score
    margin: float | None = None  # of a rectangle; with none, --region, --shape and --margin make the mask
    methods: Collection[str] | None = None  # the filters that are safe on it; under any other, it is filled


REGION_KINDS = {FACE: RegionKind("faces", TurningDetector)}
