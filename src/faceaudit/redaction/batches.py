"""Redacting and writing one process's batches."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.data.pictures import read_picture
from faceaudit.errors import InputError
from faceaudit.execution.progress import note, progress
from faceaudit.execution.threads import cores, prefetch
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.faces_to_replace import find_all, frame_to_cover
from faceaudit.redaction.methods.redactor import Redactor, RedactPatch, cover, redacted
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.redaction.resume import Batch, Journal, RedactedPicture
from faceaudit.redaction.seals import Patch, Sealer
from faceaudit.redaction.search import Located
from faceaudit.redaction.untouched_copy import untouched_copy
from faceaudit.regions.frames import Frame
from faceaudit.regions.region import FACE, faces_among

_SAVING = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 3},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90},
}

type _Done = tuple[RedactedPicture, bool]  # and whether it could be read
type _Found = dict[Path, tuple[Located, Frame]]


@dataclass(frozen=True)
class BatchRedactor:
    destination: Destination
    journal: Journal
    finder: RegionFinder
    method: Method
    redactor: Redactor
    sealer: Sealer | None
    upright: bool = False  # no picture may keep a tag that turns it, which readers of annotations differ on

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
            apart = self.method.kind.draws and not self.method.kind.averages
            for stretch in [[batch] for batch in due] if apart else [due] * bool(due):
                found, redact_patch, notes = self._prepare(batches if self.method.kind.averages else stretch)
                for picture in self._write(stretch, found, redact_patch):
                    pictures.append(picture)
                    advance()
        return pictures, notes

    def _prepare(self, batches: Sequence[Batch]) -> tuple[_Found, RedactPatch, list[str]]:
        if not self.method.kind.replaces:
            return {}, self.method.prepare([], self.redactor, 0), []
        paths = [path for batch in batches for path in batch.outputs]
        found, notes = find_all(paths, self.finder, self.method, self.destination.source)
        frames = [frame for _, frame in found.values() if frame.faces]
        seed = self.redactor.runtime.seed
        return found, self.method.prepare(frames, self.redactor, seed * 2**32 + batches[0].number), notes

    def _write(
        self, batches: Sequence[Batch], found: _Found, redact_patch: RedactPatch
    ) -> Iterator[RedactedPicture]:
        pairs = (pair for batch in batches for pair in batch.outputs.items())
        with closing(prefetch(partial(self._redact, found, redact_patch), pairs, 4 * cores())) as done:
            for batch in batches:
                parts = []
                for part in islice(done, len(batch.outputs)):
                    parts.append(part)
                    yield part[0]
                if all(readable for _, readable in parts):  # an unreadable picture gets another try
                    self.journal.record(batch, [picture for picture, _ in parts])

    def _redact(self, found: _Found, redact_patch: RedactPatch, pair: tuple[Path, Path]) -> _Done:
        path, output = pair
        try:
            pixels = read_picture(path)
            located = found[path][0] if path in found else self.finder.find(path, pixels)
        except (InputError, OSError) as error:
            return RedactedPicture(path, None, problem=str(error)), False
        if located.problem:
            return RedactedPicture(path, None, located.regions, located.problem, located.near), True
        frame = found[path][1] if path in found else frame_to_cover(path, located, pixels)
        covered = [region for region in located.regions if not region.kept]
        content = None if covered else untouched_copy(path, pixels, output.suffix, self.upright)
        mask = self.redactor.mask
        windows = (mask.of(one.kind).pixels(one.box, pixels.shape)[0] for one in covered if self.sealer)
        patches = [Patch.cut(0, pixels, window, compressed=False) for window in windows]
        if content is None:
            for region in sorted(covered, key=lambda one: self.method.turn_of(one.kind)):
                if region.kind != FACE:
                    cover(pixels, region.box, mask.of(region.kind), self.method.on(region.kind).filtered)
            content = encoded(redacted(frame, pixels, redact_patch, mask), output.suffix)
        self.destination.write(output, content)
        if self.sealer:
            self.sealer.seal(output, patches, 1)
        faces = faces_among(located.regions)
        doubt = "only doubtful faces" if faces and all(face.doubtful for face in faces) else ""
        if faces and all(face.origin == "imported" for face in faces):
            doubt = "no face found beside the table's boxes" if self.finder.detectors else ""
        return RedactedPicture(path, output, located.regions, doubt, located.near), True


def encoded(pixels: np.ndarray, suffix: str) -> bytes:
    """Built from the pixels alone, so no metadata can follow them."""
    content = io.BytesIO()
    kind = Image.registered_extensions()[suffix.lower()]
    Image.fromarray(pixels).save(content, kind, **_SAVING.get(kind, {}))
    return content.getvalue()
