"""The kinds of region. Each is found by a detector of its own, and then stored, tracked and masked like any other."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.regions.faces.turns import TurningDetector
from faceaudit.regions.people.detect import PersonDetector
from faceaudit.regions.region import FACE, PERSON, TEXT, Region
from faceaudit.regions.text.detect import TextDetector, lettered


class Detector(Protocol):
    def find(self, pixels: np.ndarray, turns: Collection[int] | None = None) -> Sequence[Region]:
        """In RGB pixels, from any thread. `turns` are the quarter turns that may set them upright; None is all."""


@dataclass(frozen=True)
class RegionKind:
    plural: str  # as --cover names it
    detector: Callable[[PathLike | None, float], Detector]  # from --detector and the least score
    margin: float | None = None  # of a rectangle; with none, --region, --shape and --margin make the mask
    methods: Collection[str] | None = None  # the filters that are safe on it; under any other, it is filled
    # For a costly detector in a video: the least seconds between whole searches, and the parts of a frame in which a
    # change is worth a search between them.
    interval: float = 0.0
    likely_in: Callable[[np.ndarray], np.ndarray] | None = None


REGION_KINDS = {
    FACE: RegionKind("faces", TurningDetector),
    # Blurred or pixelated text is recovered by rendering candidates and matching them (Hill et al. 2016).
    TEXT: RegionKind(
        "text", lambda *_: TextDetector(), margin=0.0, methods=(), interval=0.3, likely_in=lettered
    ),
    PERSON: RegionKind(
        "people",
        lambda *_: PersonDetector(),
        margin=0.05,
        interval=0.3,
        likely_in=lambda _: np.zeros((1, 1), bool),
    ),
}


def kinds_to_cover(cover: str | Sequence[str]) -> list[str]:
    """From `--cover`. Covering people takes in faces, since either detector finds some that the other misses."""
    by_word = {kind.plural: name for name, kind in REGION_KINDS.items()}
    words = (cover if isinstance(cover, str) else ",".join(cover)).lower().replace(",", " ").split()
    if not words or not by_word.keys() >= set(words):
        raise InputError(
            f"--cover takes any of {', '.join(by_word)}, with commas between, and not `{cover}`."
        )
    named = {by_word[word] for word in words}
    return [name for name in REGION_KINDS if name in named or (name == FACE and PERSON in named)]
