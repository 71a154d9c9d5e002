"""A face recogniser that knows how it wants its input. It finds who consented, groups faces and attacks."""

import threading
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.models.model import Model
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.halving import Run, SuccessiveHalving
from faceaudit.recognition.preprocessing import best_preprocessing, usable_sizes

PEOPLE = 24  # so many are enough to tell how it wants its input
LARGEST_SIDE = 160  # of the crops that it is given
_LEAST_RIVALS = 12


@dataclass(frozen=True, eq=False)
class Recognizer:
    engine: Engine
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def fitted(cls, model: Model, first: np.ndarray, second: np.ndarray | None, runtime: Runtime) -> Self:
        """`first` and `second` are crops of the same people, aligned already, so only their scale is sought."""
        known: dict[str, Any] = model.known | {"align": "none", "crop": 1.0}
        if second is None:  # a picture matches its own copy in either channel order
            known["bgr"], second = model.preprocessing.bgr, relit(first)
        engine, enrolled = Engine(replace(model, known=known), runtime), list(first)

        def match(run: Run, probes: list[np.ndarray], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            rows = unit(run(enrolled[: max(len(probes), _LEAST_RIVALS)]))
            gallery = Gallery.enrol(rows, np.arange(len(rows)), centred=True)
            return gallery.by_template(unit(run(probes))), right

        halving = SuccessiveHalving(engine, list(second), np.arange(len(second)), match, aligns=False)
        sizes = usable_sizes(engine, [(112, 112)])[0]
        start = replace(engine.model.preprocessing, size=sizes[0])
        best = best_preprocessing(halving, start, sizes, crops=False) or start
        return cls(Engine(replace(model, known=asdict(best)), runtime))

    @property
    def model(self) -> Model:
        return self.engine.model

    @property
    def side(self) -> int:
        return min(max(self.model.preprocessing.size), LARGEST_SIDE)

    def embed(self, crops: np.ndarray, mirrored: bool = False, label: str = "") -> np.ndarray:
        """Rows of length 1 from aligned crops (N, side, side, 3), on any thread. `mirrored` adds each one's mirror."""
        with nullcontext() if self.model.is_graph else self._lock:
            rows = self.engine.run(list(crops), label)
            return unit(rows + self.engine.run(list(np.flip(crops, 2))) if mirrored else rows)


def relit(crops: np.ndarray) -> np.ndarray:
    """Mirrored and lit from one side, to stand in for another photo."""
    light = np.linspace((0.35, 0.3, 0.25), (1.3, 1.2, 1.1), crops.shape[2])
    return (np.flip(crops, 2) * light).clip(0, 255).astype(np.uint8)
