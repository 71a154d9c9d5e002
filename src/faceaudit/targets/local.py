"""A model that the engine runs, here or on a server."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.data.pictures import Change, list_pictures, read_fitted
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, my_share, processes
from faceaudit.execution.threads import prefetch
from faceaudit.models.model import Model
from faceaudit.recognition.halving import Run
from faceaudit.recognition.pixel_classifier import THUMBNAIL
from faceaudit.recognition.preprocessing import usable_sizes
from faceaudit.results.findings import Control
from faceaudit.targets import controls
from faceaudit.targets.outputs import EMBEDDING_REMEDY, as_logits
from faceaudit.targets.search import Found, find_preprocessing, own_sizes
from faceaudit.targets.target import Target
from faceaudit.targets.verify import identify_classes


@dataclass(frozen=True, eq=False)
class LocalTarget(Target):
    engine: Engine
    found: Found
    # Made while a picture is read for the model, so that none is decoded twice.
    _thumbnails: dict[Path, np.ndarray] = field(default_factory=dict, repr=False)

    def outputs(self, pictures: Sequence[Path], label: str = "", change: Change | None = None) -> np.ndarray:
        read = self.engine.reader.reading(self.found.preprocessing, change)
        unneeded = set(self.enrolled_photos).difference(self.verification.photos if self.verification else ())

        def remembering(picture: Path) -> np.ndarray:
            pixels = read(picture)
            if not change and picture not in unneeded:
                self._thumbnails[picture] = read_fitted(pixels, THUMBNAIL)
            return pixels

        mine = self.engine.run(my_share(pictures), label, self.found.preprocessing, remembering)
        return mine if processes() == 1 else np.concatenate([rows for rows in gather([mine]) if len(rows)])

    def thumbnails(self, pictures: Sequence[Path]) -> Iterable[np.ndarray]:
        read = self.engine.reader.reading(self.found.preprocessing)

        def thumbnail(picture: Path) -> np.ndarray:
            if picture in self._thumbnails:
                return self._thumbnails[picture]
            return read_fitted(read(picture), THUMBNAIL)

        return gather(list(prefetch(thumbnail, my_share(pictures), 64)))

    def describe(self) -> dict[str, JsonValue]:
        model = self.engine.model
        preprocessing = self.found.preprocessing
        searched = self.found.searched
        unstated = [name for name in ("size", "mean", "std", "bgr", "align") if name not in model.known]
        sources = {
            "found with --verify": [name for name in unstated if name in searched],
            "assumed": [
                name for name in unstated if name not in searched and getattr(preprocessing, name) != "none"
            ],
        }
        said = "; ".join(f"{', '.join(names)} {source}" for source, names in sources.items() if names)
        return {
            "format": model.format,
            "architecture": model.architecture
            and model.architecture + (" (inferred)" if model.inferred else ""),
            "classes": self.classes,
            "input": f"{preprocessing} ({said})" if said else str(preprocessing),
            "preprocessing": {
                name: list(x) if isinstance(x, tuple) else x for name, x in asdict(preprocessing).items()
            },
            "device": self.engine.backend.device,
            "precision": self.engine.precision,
        }

    def controls(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        found = self.found
        unaligned = bool(self.enrolment) and found.preprocessing.align == "none" and not found.tried_aligning
        return [controls.recognition(self, found.better, unaligned), *self._faces_found(asked)]

    @property
    def may_fall_back(self) -> bool:
        return self.engine.model.is_opaque

    def finish(self) -> None:
        self.engine.finish()

    def _faces_found(self, asked: Mapping[str, Sequence[Path]]) -> list[Control]:
        if self.found.preprocessing.align == "none":
            return []
        verified = self.verification.photos if self.verification else []
        own = {"enrolled photos": self.enrolled_photos, "--verify photos": verified}

        def counted(pictures: Sequence[Path]) -> tuple[int, int]:
            return len(set(gather(self.engine.reader.faceless(pictures)))), len(pictures)

        shared = {role: counted(pictures) for role, pictures in own.items() if pictures}
        return [
            controls.faces_found(name, {"attack pictures": counted(pictures), **shared})
            for name, pictures in asked.items()
        ]


def classifier_target(engine: Engine, verify: Path | None, runtime: Runtime) -> LocalTarget:
    model = engine.model
    if model.headless:
        raise InputError(
            f"{model.input.name} has no class head: its outputs are embeddings. {EMBEDDING_REMEDY}"
        )
    classes = usable_sizes(engine, own_sizes(list_pictures(verify)[:1] if verify else []))[1]
    names, verification = identify_classes(model.input, classes, model.class_names, verify, runtime.seed)

    def match(run: Run, photos: list[Path], right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return as_logits(run(photos)), right

    found = find_preprocessing(engine, runtime, verification, match, embeds=False)
    return LocalTarget(classes, names, [model.input], verification, assumptions(model, found), engine, found)


def assumptions(model: Model, found: Found) -> list[str]:
    if not set(model.assumed) - set(found.searched):
        return []
    return [
        f"The model's input was assumed to be {found.preprocessing}. If that is wrong, the leak is understated: "
        "state --size, --mean, --std, --bgr and --align, or let --verify find them."
    ]
