"""Carrying a dataset's masks and annotations into the release, each with its picture."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path, PurePosixPath

from faceaudit.data.files import name_within
from faceaudit.datasets.carrying import Annotated, Carrier, Turn
from faceaudit.datasets.dataset import Dataset
from faceaudit.datasets.layout import core_stem
from faceaudit.datasets.masks import carried_mask
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.inspection.annotations import is_harmless_field
from faceaudit.redaction.destination import Destination
from faceaudit.regions.region import Region, new_region


def annotated_regions(
    picture: Path, annotated: Sequence[tuple[str, Annotated]], size: tuple[int, int]
) -> list[Region]:
    """In pixels of the upright picture, which has this size."""
    regions, turn_for = [], cache(partial(Turn.of, picture))
    for kind, (_, box, stated) in annotated:
        if turn := turn_for(stated):
            box, stated = turn.box(box), size
        region = new_region(kind, box).moved(
            *(now / then for now, then in zip(size, stated or size, strict=True))
        )
        x1, y1, x2, y2 = (
            min(max(round(corner), 0), most) for corner, most in zip(region.box, size * 2, strict=True)
        )
        if x2 > x1 and y2 > y1:
            regions.append(replace(region, box=(x1, y1, x2, y2), origin="imported"))
    return regions


def carry(
    dataset: Dataset, outputs: Mapping[Path, Path], destination: Destination
) -> tuple[list[Path], list[str], list[str]]:
    """The files that were written, why any could not be, and notes. `outputs` are the released pictures'."""
    source, out = destination.source, destination.out
    places = {path: PurePosixPath(name_within(out, output)) for path, output in outputs.items()}
    coded = cache(destination.coded) if destination.private.key.exists() else None
    carrier = Carrier(source, places, is_harmless_field, coded)
    masks = {mask: photo for mask, photo in dataset.masks.items() if photo and photo in outputs}
    places |= {mask: _place(mask, photo, carrier) for mask, photo in masks.items()}
    files = [own for own in dataset.annotations if not own.of_one_picture or own.picture in outputs]
    problems, notes = list(dataset.unclear), []

    def contents() -> Iterator[tuple[PurePosixPath, bytes]]:
        """In the order of their new names, so that their times of change say nothing."""
        ordered = sorted(masks, key=places.__getitem__)
        yield from prefetch(lambda mask: (places[mask], carried_mask(mask, masks[mask], carrier)), ordered)
        placed = [(_place(own.path, own.picture, carrier), own) for own in files]
        for place, own in sorted(placed, key=lambda pair: pair[0]):
            try:
                yield place, own.written(carrier)
            except InputError as error:
                problems.append(str(error))

    written = []
    for place, content in contents():
        destination.write(out / place, content)
        written.append(out / place)
    if written:
        notes.append(f"{len(written)} files of annotations and masks were carried over.")
    if left := len(dataset.masks) + len(dataset.annotations) - len(masks) - len(files):
        notes.append(
            f"{left} label files and masks were left out, since their picture is missing or held back."
        )
    if carrier.dropped:
        notes.append(
            f"Fields that are not known to be harmless were left out: {some(sorted(carrier.dropped), 12)}."
        )
    if carrier.unsure:
        notes.append(
            f"{len(carrier.unsure)} photos were turned upright by their tag, such as {min(carrier.unsure)}, and their "
            "annotations were taken to be drawn that way up. Check one, if your labelling tool ignores the tag."
        )
    return written, problems, notes


def _place(file: Path, picture: Path | None, carrier: Carrier) -> PurePosixPath:
    """A picture's file goes by that picture's new name, with whatever it added to the old one."""
    folders = map(carrier.part, file.parent.relative_to(carrier.root).parts)
    stem = ".".join(map(carrier.part, file.stem.split(".")))
    if picture and carrier.coded:
        core = core_stem(file.stem)
        stem = carrier.places[picture].stem + (
            "" if file.stem == picture.stem else file.stem.removeprefix(core)
        )
    return PurePosixPath(*folders, stem + file.suffix)
