"""The recogniser that says whom a rebuilt face shows. No attack may use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from faceaudit.data.pictures import read_fitted
from faceaudit.engine.inputs import InputReader
from faceaudit.engine.runtime import Runtime
from faceaudit.execution.progress import tracked
from faceaudit.inversion.prior import Canvas
from faceaudit.models.model import Model, Preprocessing
from faceaudit.recognition.gallery import Gallery, unit
from faceaudit.recognition.recognizer import PEOPLE, Recognizer
from faceaudit.regions.faces.align import aligned

_CROP = (112, 112)


@dataclass(frozen=True, eq=False)
class Judge:
    recognizer: Recognizer
    canvas: Canvas
    reader: InputReader
    rows: np.ndarray  # the embeddings of the people's real photos
    person: np.ndarray  # of each row, numbered from 0

    @classmethod
    def of(
        cls, model: Model, canvas: Canvas, photos: Sequence[Path], person: np.ndarray, runtime: Runtime
    ) -> Self:
        reader = InputReader(runtime.detector)
        crops = _crops(photos, canvas, reader)
        several = np.flatnonzero(np.bincount(person) > 1)[:PEOPLE]
        if len(several) < PEOPLE // 2:
            recognizer = Recognizer.fitted(model, crops[:PEOPLE], None, runtime)
        else:
            first, second = np.transpose([np.flatnonzero(person == one)[:2] for one in several])
            recognizer = Recognizer.fitted(model, crops[first], crops[second], runtime)
        return cls(recognizer, canvas, reader, recognizer.embed(crops, label="Judging"), person)

    def embed_photos(self, photos: Sequence[Path]) -> np.ndarray:
        return self.recognizer.embed(_crops(photos, self.canvas, self.reader))

    def embed(self, pictures: np.ndarray) -> np.ndarray:
        """Pictures on the canvas."""
        marks = self.canvas.landmarks
        crops = [read_fitted(one, _CROP) if marks is None else aligned(one, marks, _CROP) for one in pictures]
        return self.recognizer.embed(np.stack(crops), label="Judging")

    def scores(self, rebuilt: np.ndarray, without: Sequence[int] = ()) -> np.ndarray:
        """Shape (rebuilt faces, people). What all rebuilt faces share is taken out, as anyone would who held them."""
        kept = np.delete(np.arange(len(self.rows)), without)
        gallery = Gallery.enrol(self.rows[kept], self.person[kept], centred=True)
        return unit(rebuilt - rebuilt.mean(axis=0)) @ gallery.templates.T


def _crops(photos: Sequence[Path], canvas: Canvas, reader: InputReader) -> np.ndarray:
    """Framed as the rebuilt faces will be."""
    if canvas.landmarks is None:
        return np.stack([read_fitted(pixels, _CROP) for pixels in tracked("", canvas.read, photos)])
    return np.stack(list(tracked("", reader.reading(Preprocessing(_CROP, align="arcface")), photos)))
