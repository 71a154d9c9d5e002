"""Which of several preprocessings makes a model recognise its people best, from as few photos as will tell."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.pictures import Picture
from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.execution.threads import on_streams
from faceaudit.models.model import Preprocessing

type Run = Callable[[list[Any]], np.ndarray]
# Given how to run photos, some photos and their classes: their scores, and the column that is right for each.
type Matcher = Callable[[Run, list[Any], np.ndarray], tuple[np.ndarray, np.ndarray]]

# Photos in each round, and by how many standard errors a candidate must lead to win in it.
_ROUNDS = {4: np.inf, 8: 5.0, 16: 3.5, 32: 3.0, 64: 2.5, 128: 2.0}
_TIE = 0.03  # a lead under this share of the incumbent's margin is none
_FEW_CLASSES = 8


class SuccessiveHalving:
    """A photo's margin is how many standard deviations its own class stands above the others."""

    def __init__(
        self, engine: Engine, photos: Sequence[Picture], classes: np.ndarray, match: Matcher, aligns: bool
    ) -> None:
        self.engine = engine
        self._photos, self._classes = photos, classes
        self._match = match
        self.aligns = aligns
        self._outputs: dict[tuple[Preprocessing, object], np.ndarray] = {}
        self._at_once = 4 if engine.model.is_remote else 1  # there, the time goes into waiting
        self.measure = cache(self._measure)

    def winner(self, incumbent: Preprocessing, candidates: Iterable[Preprocessing]) -> Preprocessing:
        """The candidate that clearly beats the incumbent, or else that. Half of them leave in each round."""
        candidates = [candidate for candidate in dict.fromkeys(candidates) if candidate != incumbent]
        for photos, needed in _ROUNDS.items():
            if not candidates:
                break
            tie = _TIE * max(1, self.measure(incumbent, photos)[0].mean())
            of_each = partial(self.lead, incumbent=incumbent, photos=photos)
            leads = dict(zip(candidates, on_streams(of_each, candidates, self._at_once), strict=True))
            candidates.sort(key=lambda candidate: -leads[candidate][0])
            lead, error = leads[candidates[0]]
            if lead > max(tie, needed * error):
                return candidates[0]
            better_half = candidates[: len(candidates) // 2 + 1]
            candidates = [one for one in better_half if leads[one][0] + 1.5 * leads[one][1] > tie]
        return incumbent

    def lead(self, candidate: Preprocessing, incumbent: Preprocessing, photos: int) -> tuple[float, float]:
        """The candidate's mean lead in margin, and its standard error."""
        gaps = self.measure(candidate, photos)[0] - self.measure(incumbent, photos)[0]
        # A few photos can agree by luck.
        return float(gaps.mean()), float(np.sqrt((gaps.var() + 0.25 / len(gaps)) / max(1, len(gaps) - 1)))

    def keep(self, photos: Iterable[Picture]) -> None:
        files = [photo for photo in photos if isinstance(photo, Path)]
        self.engine.reader.keep(files, self.engine.model.preprocessing.size, self.aligns)

    def _measure(self, preprocessing: Preprocessing, photos: int) -> np.ndarray:
        """Shape (2, photos): each one's margin, and whether its own class is first."""
        shown = list(self._photos[:photos])
        classes = self._classes[:photos]
        try:
            scores, right = self._match(partial(self._run, preprocessing), shown, classes)
        except ModelFailure:
            return np.outer([-10.0, 0.0], np.ones(len(shown)))
        is_own = np.arange(scores.shape[1]) == right[:, None]
        own = scores[is_own]
        others = scores[~is_own].reshape(len(scores), -1)
        spread = (others if scores.shape[1] >= _FEW_CLASSES else scores).std(axis=1)
        margins = (own - others.mean(axis=1)) / np.maximum(spread, 1e-30)
        return np.stack([margins.clip(-10, 20), own > others.max(axis=1)]).astype(np.float64)

    def _run(self, preprocessing: Preprocessing, photos: list[Picture]) -> np.ndarray:
        keys = [(preprocessing, photo if isinstance(photo, Path) else id(photo)) for photo in photos]
        if fresh := {key: photo for key, photo in zip(keys, photos, strict=True) if key not in self._outputs}:
            self.keep(fresh.values())
            rows = self.engine.run(list(fresh.values()), preprocessing=preprocessing)
            self._outputs |= zip(fresh, rows, strict=True)
        return np.stack([self._outputs[key] for key in keys])
