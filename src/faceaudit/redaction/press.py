"""Redacting and writing one process's pages."""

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
from faceaudit.redaction import review
from faceaudit.redaction.boxes import Boxes
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.finding import Finder, find, find_all
from faceaudit.redaction.methods.painting import Paint, Studio, painted
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.pages import Journal, Page, RedactedPicture
from faceaudit.redaction.photos import Photo

_SAVING = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 3},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90},
}

_Pressed = tuple[RedactedPicture, np.ndarray | None]  # with its tile for the sheet, unless it is unreadable


@dataclass(frozen=True)
class Press:
    place: Destination
    journal: Journal
    finder: Finder
    method: Method
    studio: Studio
    seed: int

    def run(self, pages: Sequence[Page]) -> tuple[list[RedactedPicture], list[str]]:
        """What became of each picture, in no order, and any note for the user."""
        recalled = [self.journal.recall(page) for page in pages]
        pictures = [picture for page in recalled for picture in page or ()]
        due = [page for page, known in zip(pages, recalled, strict=True) if not known]
        if pictures:
            note(f"Keeping the {len(pictures)} pictures that an earlier run finished.")
        notes: list[str] = []
        with progress("Redacting", sum(len(page.outputs) for page in due)) as advance:
            # Drawn faces wait in memory until they are painted, so they are drawn for one page at a time.
            for stretch in [[page] for page in due] if self.method.name == "generative" else [due]:
                found, paint, notes = self._prepare(pages if self.method.kind.size == "K" else stretch)
                for picture in self._write(stretch, found, paint):
                    pictures.append(picture)
                    advance()
        return pictures, notes

    def _prepare(self, pages: Sequence[Page]) -> tuple[dict[Path, Photo], Paint, list[str]]:
        if not self.method.kind.replaces:
            return {}, self.method.prepare([], self.studio, self.seed), []
        paths = [path for page in pages for path in page.outputs]
        found, notes = find_all(paths, self.finder, self.method, self.place.source)
        photos = [photo for photo in found.values() if photo.spots]
        return found, self.method.prepare(photos, self.studio, self.seed * 2**32 + pages[0].number), notes

    def _write(
        self, pages: Sequence[Page], found: dict[Path, Photo], paint: Paint
    ) -> Iterator[RedactedPicture]:
        pairs = (pair for page in pages for pair in page.outputs.items())
        with closing(prefetch(partial(self._press, found, paint), pairs, 4 * cores())) as pressed:
            for page in pages:
                parts = []
                for part in islice(pressed, len(page.outputs)):
                    parts.append(part)
                    yield part[0]
                self._close(page, parts)

    def _press(self, found: dict[Path, Photo], paint: Paint, pair: tuple[Path, Path]) -> _Pressed:
        path, output = pair
        listed = isinstance(self.finder, Boxes)
        try:
            photo, pixels = find(path, self.finder, found.get(path))
        except (InputError, OSError) as error:
            return RedactedPicture(path, None, problem=str(error)), None
        if photo is None:
            problem = "no box in the table" if listed else "no face found"
            return RedactedPicture(path, None, problem=problem), review.tile(pixels, [])
        pixels = painted(photo, pixels, paint, self.studio.cover)
        self.place.write(output, _encoded(pixels, output.suffix))
        doubtful = photo.spots and all(spot.doubtful for spot in photo.spots)
        spots = photo.spots if listed else [replace(spot, person=None) for spot in photo.spots]
        picture = RedactedPicture(path, output, spots, "only doubtful faces" if doubtful else "")
        return picture, review.tile(pixels, [spot.box for spot in spots])

    def _close(self, page: Page, parts: Sequence[_Pressed]) -> None:
        tiles = [
            (
                p.source.relative_to(self.place.source),
                p.problem if p.output else f"HELD BACK: {p.problem}",
                tile,
            )
            for p, tile in parts
            if tile is not None
        ]
        if tiles:
            self.place.write(page.sheet, review.sheet(tiles), private=True)
        else:
            self.place.remove([page.sheet])
        if len(tiles) == len(parts):  # an unreadable picture gets another try
            self.journal.record(page, [picture for picture, _ in parts])


def _encoded(pixels: np.ndarray, suffix: str) -> bytes:
    """Built from the pixels alone, so no metadata can follow them."""
    content, kind = io.BytesIO(), Image.registered_extensions()[suffix.lower()]
    Image.fromarray(pixels).save(content, kind, **_SAVING.get(kind, {}))
    return content.getvalue()
