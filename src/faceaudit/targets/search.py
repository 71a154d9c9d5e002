"""Finding the preprocessing under which the model best recognises its own people."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from faceaudit.data.pictures import Change, read_picture, read_shrunken
from faceaudit.engine.inference import Engine, ModelFailure
from faceaudit.execution.distributed import gather, my_share, processes
from faceaudit.execution.progress import note
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Preprocessing
from faceaudit.targets.verify import Verification

_SCALES = [
    ((0.5,) * 3, (0.5,) * 3),
    ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ((0.0,) * 3, (1.0,) * 3),
    ((0.0,) * 3, (1 / 255,) * 3),
    ((0.45,) * 3, (1 / 255,) * 3),  # Caffe's and VGGFace's: 0–255, less about the mean
]
_USUAL_SIDES = (224, 112, 128, 160)
_OTHER_SIDES = (64, 96, 256, 299)
# Photos per round of a race. A quarter of the candidates go on to the next.
_ROUNDS = (6, 20, 60)
_DUEL = 160


Run = Callable[[list[Path]], np.ndarray]
# A cheap look at some photos and their classes: their scores, and the column that is right for each.
Matcher = Callable[[Run, list[Path], np.ndarray], tuple[np.ndarray, np.ndarray]]


def run_shared(
    engine: Engine,
    pictures: Sequence[Any],
    preprocessing: Preprocessing,
    label: str = "",
    change: Change | None = None,
) -> np.ndarray:
    mine = engine.run(my_share(pictures), label, preprocessing, change)
    return mine if processes() == 1 else np.concatenate([rows for rows in gather([mine]) if len(rows)])


def find_preprocessing(
    engine: Engine, verification: Verification | None, match: Matcher
) -> tuple[Preprocessing, Preprocessing | None, list[str]]:
    """The preprocessing to use, one that clearly beats what was stated, and any note."""
    if verification is None:
        assumed = (
            f"The model's input was assumed to be {engine.model.preprocessing}. If that is wrong, the leak is "
            "understated: state --size, --mean, --std and --bgr, or let --verify find them."
        )
        return engine.model.preprocessing, None, [assumed] * bool(engine.model.assumed)
    note("Checking the preprocessing against the --verify photos.")
    search = Search(engine, verification, match)
    return (best := search.best()), search.better_than(best), []


class Search:
    def __init__(self, engine: Engine, verification: Verification, match: Matcher) -> None:
        self._engine, self._verification, self._match = engine, verification, match
        self._read = cache(partial(read_shrunken, longest=640))  # each photo is tried dozens of times
        self._known = engine.model.known
        self._measure = cache(self._measure_afresh)
        height, width, _ = read_picture(verification.photos[0]).shape
        self._native = [(min(height, width),) * 2] if min(height, width) <= 320 else []
        self._square = height == width

    def best(self) -> Preprocessing:
        """The best choice for the fields that neither the user nor the model's metadata states."""
        free = [
            field for field in self._choices() if field[0] not in self._known or field[-1] not in self._known
        ]
        current = self._engine.model.preprocessing
        if free and self._measure(current, _ROUNDS[1])[1].mean() < 0.8:
            choices = self._choices(_USUAL_SIDES)
            combinations = product(*(choices[field] for field in free))
            merged = ({key: x for change in changes for key, x in change.items()} for changes in combinations)
            current = self._race([current, *(replace(current, **change | self._known) for change in merged)])
        for _ in free:
            rival = self._race([current, *(replace(v, **self._known) for v in self._variants(current, free))])
            if rival == current or self._duel(rival, current)[0] < 2:
                break
            current = rival
        return current

    def better_than(self, chosen: Preprocessing) -> Preprocessing | None:
        """A change to a stated field that clearly improves recognition, which shows that field to be wrong."""
        stated = [field for field in self._choices() if self._known.keys() & set(field)]
        rival = self._race([chosen, *self._variants(chosen, stated)])
        if rival == chosen:
            return None
        significance, gain = self._duel(rival, chosen)
        # A network may like a slightly larger picture than it was trained on, but never the other channel order.
        return rival if significance > 4 and (gain >= 0.05 or rival.bgr != chosen.bgr) else None

    def _choices(
        self, sides: Collection[int] = _USUAL_SIDES + _OTHER_SIDES
    ) -> dict[tuple[str, ...], list[dict[str, Any]]]:
        choices: dict[tuple[str, ...], list[dict[str, Any]]] = {
            ("size",): [{"size": size} for size in (*self._native, *((side, side) for side in sides))],
            ("mean", "std"): [{"mean": mean, "std": std} for mean, std in _SCALES],
            ("bgr",): [{"bgr": False}, {"bgr": True}],
        }
        return choices if self._square else choices | {("crop",): [{"crop": 1.0}, {"crop": None}]}

    def _variants(self, base: Preprocessing, fields: list[tuple[str, ...]]) -> list[Preprocessing]:
        return [replace(base, **change) for field in fields for change in self._choices()[field]]

    def _race(self, candidates: list[Preprocessing]) -> Preprocessing:
        """Successive halving. On a tie the earlier candidate stays ahead."""
        candidates = list(dict.fromkeys(candidates))
        for photos in _ROUNDS:
            if len(candidates) > 1:
                standing = {candidate: self._measure(candidate, photos)[0].mean() for candidate in candidates}
                candidates.sort(key=lambda candidate: -round(standing[candidate], 3))
                del candidates[len(candidates) // 4 + 1 :]
        return candidates[0]

    def _duel(self, rival: Preprocessing, holder: Preprocessing) -> tuple[float, float]:
        """By how many standard errors the rival stands higher, and its gain in top-1 accuracy."""
        lead, gain = self._measure(rival, _DUEL) - self._measure(holder, _DUEL)
        return lead.mean() / (lead.std() / np.sqrt(len(lead)) + 1e-3), gain.mean()

    def _measure_afresh(self, preprocessing: Preprocessing, photos: int) -> np.ndarray:
        """Per photo: how many standard deviations its own class stands above the mean, and whether it is first."""
        chosen, classes = self._verification.photos[:photos], self._verification.classes[:photos]
        try:
            scores, right = self._match(
                lambda some: run_shared(self._engine, list(prefetch(self._read, some)), preprocessing),
                chosen,
                classes,
            )
        except ModelFailure:
            return np.outer([-10.0, 0.0], np.ones(len(chosen)))
        own = scores[np.arange(len(scores)), right]
        standing = (own - scores.mean(axis=1)) / np.maximum(scores.std(axis=1), 1e-30)
        return np.stack([standing, scores.argmax(axis=1) == right]).astype(np.float64)


def count_classes(engine: Engine, photo: Path) -> int:
    """The width of the model's output, under the first usual size that it accepts."""
    first = engine.model.preprocessing
    sides = () if "size" in engine.model.known else _USUAL_SIDES + _OTHER_SIDES
    sizes = [
        first.size,
        *((side, side) for side in sides),
        *([read_picture(photo).shape[:2]] if sides else []),
    ]
    failures = []
    for size in sizes:
        try:
            return engine.run([photo], preprocessing=replace(first, size=size)).shape[1]
        except ModelFailure as failure:
            failures.append(failure)
    raise failures[0]
