"""A classifier that runs here."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.pictures import Change
from faceaudit.engine.inference import Engine
from faceaudit.errors import InputError
from faceaudit.models.model import Preprocessing
from faceaudit.results.findings import Control
from faceaudit.targets.controls import recognition
from faceaudit.targets.outputs import EMBEDDING_REMEDY, as_logits, class_scores
from faceaudit.targets.search import Run, count_classes, find_preprocessing, run_shared
from faceaudit.targets.target import Target
from faceaudit.targets.verify import identify_classes


@dataclass(frozen=True, eq=False)
class LocalTarget(Target):
    engine: Engine
    preprocessing: Preprocessing
    better: Preprocessing | None  # one that beats the stated preprocessing

    def scores(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        return class_scores(self.outputs(pictures, label, change), self.inputs[0].name)

    def outputs(self, pictures: Sequence[Path], label: str, change: Change | None = None) -> np.ndarray:
        return run_shared(self.engine, pictures, self.preprocessing, label, change)

    def describe(self) -> dict[str, JsonValue]:
        model, source = self.engine.model, "found with --verify" if self.verification else "assumed"
        guessed = [name for name in ("size", "mean", "std", "bgr") if name not in model.known]
        return {
            "format": model.format,
            "architecture": model.architecture
            and model.architecture + (" (inferred)" if model.inferred else ""),
            "classes": self.classes,
            "input": str(self.preprocessing) + (f" ({', '.join(guessed)} {source})" if guessed else ""),
            "preprocessing": {
                name: list(x) if isinstance(x, tuple) else x for name, x in asdict(self.preprocessing).items()
            },
            "device": self.engine.backend.device,
            "precision": self.engine.precision,
        }

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        return [recognition(self, self.better)]


def classifier_target(engine: Engine, first: Path, verify: Path | None, seed: int) -> LocalTarget:
    """`first` is any attack picture, to try the model on."""
    model = engine.model
    if model.headless:
        raise InputError(
            f"{model.input.name} has no class head: its outputs are embeddings. {EMBEDDING_REMEDY}"
        )
    classes = count_classes(engine, first)
    names, verification = identify_classes(model.input, classes, model.class_names, verify, seed)

    def match(run: Run, photos: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return as_logits(run(photos)), right

    preprocessing, better, notes = find_preprocessing(engine, verification, match)
    return LocalTarget(classes, names, [model.input], verification, notes, engine, preprocessing, better)
