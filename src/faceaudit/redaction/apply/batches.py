"""Redacting and writing one process's batches."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.errors import InputError
from faceaudit.execution.progress import note, progress
from faceaudit.execution.threads import cores, prefetch
from faceaudit.faces.frames import Frame
from faceaudit.faces.locate import FaceSource
from faceaudit.redaction.apply import review
from faceaudit.redaction.apply.destination import Destination
from faceaudit.redaction.apply.faces_to_redact import find, find_all
from faceaudit.redaction.apply.resume import Batch, Journal, RedactedPicture
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch, redacted
from faceaudit.redaction.methods.table import Method

_SAVING = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 3},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90},
}

_Done = tuple[RedactedPicture, np.ndarray | None]  # with its tile for the sheet, unless it is unreadable


@dataclass(frozen=True)
class BatchRedactor:
    destination: Destination
    journal: Journal
    source: FaceSource
    method: Method
    redactor: Redactor

    def run(self, batches: Sequence[Batch]) -> tuple[list[RedactedPicture], list[str]]:
        """What became of each picture, in no order, and any note for the user."""
        recalled = [self.journal.recall(batch) for batch in batches]
        pictures = [picture for batch in recalled for picture in batch or ()]
        due = [batch for batch, known in zip(batches, recalled, strict=True) if not known]
        if pictures:
            note(f"Keeping the {len(pictures)} pictures that an earlier run finished.")
        notes: list[str] = []
        with progress("Redacting", sum(len(batch.outputs) for batch in due)) as advance:
            # Drawn faces wait in memory until they are pasted in, so they are drawn for one batch at a time.
            for stretch in [[batch] for batch in due] if self.method.kind.draws else [due]:
                found, redact_patch, notes = self._prepare(batches if self.method.kind.averages else stretch)
                for picture in self._write(stretch, found, redact_patch):
                    pictures.append(picture)
                    advance()
        return pictures, notes

    def _prepare(self, batches: Sequence[Batch]) -> tuple[dict[Path, Frame], RedactPatch, list[str]]:
        if not self.method.kind.replaces:
            return {}, self.method.prepare([], self.redactor, 0), []
        paths = [path for batch in batches for path in batch.outputs]
        found, notes = find_all(paths, self.source, self.redactor.mask, self.method, self.destination.source)
        frames = [frame for frame in found.values() if frame.faces]
        seed = self.redactor.runtime.seed
        return found, self.method.prepare(frames, self.redactor, seed * 2**32 + batches[0].number), notes

    def _write(
        self, batches: Sequence[Batch], found: dict[Path, Frame], redact_patch: RedactPatch
    ) -> Iterator[RedactedPicture]:
        pairs = (pair for batch in batches for pair in batch.outputs.items())
        with closing(prefetch(partial(self._redact, found, redact_patch), pairs, 4 * cores())) as done:
            for batch in batches:
                parts = []
                for part in islice(done, len(batch.outputs)):
                    parts.append(part)
                    yield part[0]
                self._close(batch, parts)

    def _redact(self, found: dict[Path, Frame], redact_patch: RedactPatch, pair: tuple[Path, Path]) -> _Done:
        path, output = pair
        listed = self.source.table is not None
        try:
            frame, pixels = find(path, self.source, self.redactor.mask, found.get(path))
        except (InputError, OSError) as error:
            return RedactedPicture(path, None, problem=str(error)), None
        if frame is None:
            problem = "no box in the table" if listed else "no face found"
            return RedactedPicture(path, None, problem=problem), review.tile(pixels, [])
        pixels = redacted(frame, pixels, redact_patch, self.redactor.mask)
        self.destination.write(output, _encoded(pixels, output.suffix))
        doubtful = frame.faces and all(face.doubtful for face in frame.faces)
        faces = frame.faces if listed else [replace(face, person=None) for face in frame.faces]
        picture = RedactedPicture(path, output, faces, "only doubtful faces" if doubtful else "")
        return picture, review.tile(pixels, [face.box for face in faces])

    def _close(self, batch: Batch, parts: Sequence[_Done]) -> None:
        tiles = [
            (
                p.source.relative_to(self.destination.source),
                p.problem if p.output else f"HELD BACK: {p.problem}",
                tile,
            )
            for p, tile in parts
            if tile is not None
        ]
        if tiles:
            self.destination.write(batch.sheet, review.sheet(tiles), private=True)
        else:
            self.destination.remove([batch.sheet])
        if len(tiles) == len(parts):  # an unreadable picture gets another try
            self.journal.record(batch, [picture for picture, _ in parts])


def _encoded(pixels: np.ndarray, suffix: str) -> bytes:
    """Built from the pixels alone, so no metadata can follow them."""
    content, kind = io.BytesIO(), Image.registered_extensions()[suffix.lower()]
    Image.fromarray(pixels).save(content, kind, **_SAVING.get(kind, {}))
    return content.getvalue()
