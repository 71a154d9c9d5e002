"""`faceaudit redact`: a redacted copy of a folder tree."""

import io
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from faceaudit.data.files import PathLike, fingerprint
from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.prefetch import cores, prefetch
from faceaudit.engine.progress import progress
from faceaudit.engine.runtime import Runtime
from faceaudit.engine.sharding import gather, is_main, my_share, processes, rank
from faceaudit.errors import InputError
from faceaudit.redaction import review as sheets
from faceaudit.redaction.boxes import CORNERS, NO_FACE, Boxes
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.finding import Finder, find, find_all, finder_for
from faceaudit.redaction.methods.k_same import DEFAULT_K
from faceaudit.redaction.methods.painting import Paint, Studio, painted
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.photos import Photo, Spot
from faceaudit.redaction.regions import Cover

_SAVING = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 3},
    "WEBP": {"quality": 95, "method": 2},
    "AVIF": {"quality": 90},
}


@dataclass(frozen=True)
class RedactedPicture:
    source: Path
    output: Path | None  # None if it was held back
    spots: Sequence[Spot] = ()
    problem: str = ""  # why it was held back, or why it deserves a close look


@dataclass(frozen=True)
class Redaction:
    pictures: list[RedactedPicture]
    boxes: Path
    sheets: list[Path]
    notes: list[str]

    @property
    def held_back(self) -> list[RedactedPicture]:
        return [picture for picture in self.pictures if picture.output is None]

    @property
    def exit_code(self) -> int:
        return 3 if self.held_back else 0


def redact(
    folder: PathLike,
    *,
    out: PathLike,
    method: str = "black-box",
    faces: PathLike = "detect",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.25,
    threshold: float = 0.12,
    review: PathLike | None = None,
    detector: PathLike | None = None,
    diffusion_model: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
    batch_size: int | None = None,
    seed: int = 0,
) -> Redaction:
    """Write every picture under `folder` to `out`, upright, with its faces redacted and no metadata.

    The keywords are the command's options. A picture that is unreadable or has no face found is held back.
    """
    source, chosen = Path(folder), Method.parse(method)
    if chosen.size == 1:
        raise InputError(f"`{method}` would leave the faces as they are. Give a larger size, or none.")
    if chosen.kind.size == "K":
        if processes() > 1:
            raise InputError(
                "k-same averages over the whole set. Start it without torchrun or accelerate launch."
            )
        chosen = replace(chosen, size=chosen.size or DEFAULT_K)  # never lowered to suit a small set
    studio = Studio(Cover(region, shape, margin), diffusion_model, Runtime(device, precision, batch_size))
    paths = list_pictures(source)
    if not paths:
        raise InputError(f"{source} holds no pictures. Check the path.")
    place = Destination(source, Path(out), Path(review) if review else None)
    finder = finder_for(faces, detector, threshold, source)
    fed_back = isinstance(finder, Boxes) and place.boxes.exists() and place.boxes.samefile(finder.path)
    # Processes share the work by whole sheets, so that the sheets are the same however many there are.
    pages = my_share(
        [paths[start : start + sheets.PER_SHEET] for start in range(0, len(paths), sheets.PER_SHEET)]
    )
    mine = [path for page in pages for path in page]
    with place.claimed(paths, fed_back) if is_main() else nullcontext():
        found, notes = find_all(mine, finder, chosen, source) if chosen.kind.replaces else ({}, [])
        photos = [photo for photo in found.values() if photo.spots]
        # This also holds the other processes back until the first has checked the destination.
        counts = gather([sum(len(photo.spots) for photo in photos)])
        paint = chosen.prepare(photos, replace(studio, faces_before=sum(counts[: rank()])), seed)
        pictures, drawn = _write(place, paths, mine, finder, found, paint, studio.cover)
        pictures, drawn = gather(pictures), gather(drawn)
        if is_main():
            names = place.names(paths)
            place.remove(names[picture.source] for picture in pictures if picture.output is None)
            place.remove(set(place.review.glob("sheet-*.jpg")) - set(drawn))
            if not fed_back:
                header = ("file", *CORNERS, "person", "score", "note")
                write_table(place.boxes, header, _rows(pictures, source), private=True)
                place.enter(fingerprint([place.boxes]))
        gather([])
    others = sum(path.is_file() and not path.name.startswith(".") for path in source.rglob("*")) - len(paths)
    notes += [f"{others} files that are not pictures were not copied."] * (others > 0)
    if older := len(list_pictures(place.out)) - sum(picture.output is not None for picture in pictures):
        notes.append(
            f"{older} pictures in {out} are from an earlier run, and have no original now. They were left."
        )
    return Redaction(pictures, place.boxes, drawn, notes)


def _write(
    place: Destination,
    paths: Sequence[Path],
    mine: Sequence[Path],
    finder: Finder,
    found: dict[Path, Photo],
    paint: Paint,
    cover: Cover,
) -> tuple[list[RedactedPicture], list[Path]]:
    names = place.names(paths)

    def one(path: Path) -> tuple[RedactedPicture, np.ndarray | None]:
        try:
            photo, pixels = find(path, finder, found.get(path))
        except (InputError, OSError) as error:
            return RedactedPicture(path, None, problem=str(error)), None
        if photo is None:
            problem = "no box in the table" if isinstance(finder, Boxes) else "no face found"
            return RedactedPicture(path, None, problem=problem), sheets.tile(pixels, [])
        pixels = painted(photo, pixels, paint, cover)
        place.write(names[path], _encoded(pixels, names[path].suffix))
        doubtful = photo.spots and all(spot.doubtful for spot in photo.spots)
        spots = (
            photo.spots if isinstance(finder, Boxes) else [replace(spot, person=None) for spot in photo.spots]
        )
        picture = RedactedPicture(path, names[path], spots, "only doubtful faces" if doubtful else "")
        return picture, sheets.tile(pixels, [spot.box for spot in spots])

    pictures, pages, tiles = [], [], []
    with progress("Redacting", len(mine)) as advance, closing(prefetch(one, mine, 4 * cores())) as done:
        for number, (picture, tile) in enumerate(done, paths.index(mine[0]) + 1 if mine else 0):
            pictures.append(picture)
            if tile is not None:
                warning = picture.problem if picture.output else f"HELD BACK: {picture.problem}"
                tiles.append((picture.source.relative_to(place.source), warning, tile))
            if tiles and (number % sheets.PER_SHEET == 0 or number == len(paths)):
                pages.append(place.review / f"sheet-{-(-number // sheets.PER_SHEET):03}.jpg")
                place.write(pages[-1], sheets.sheet(tiles), private=True)
                tiles = []
            advance()
    return pictures, pages


def _encoded(pixels: np.ndarray, suffix: str) -> bytes:
    """Built from the pixels alone, so no metadata can follow them."""
    content, kind = io.BytesIO(), Image.registered_extensions()[suffix.lower()]
    Image.fromarray(pixels).save(content, kind, **_SAVING.get(kind, {}))
    return content.getvalue()


def _rows(pictures: Sequence[RedactedPicture], source: Path) -> Iterator[Sequence[object]]:
    for picture in pictures:
        name = picture.source.relative_to(source).as_posix()
        for spot in picture.spots:
            score = "" if spot.score is None else f"{spot.score:.2f}"
            yield name, *(f"{corner:g}" for corner in spot.box), spot.person or "", score, picture.problem
        if not picture.spots:
            yield name, NO_FACE if picture.output else "", "", "", "", "", "", picture.problem
