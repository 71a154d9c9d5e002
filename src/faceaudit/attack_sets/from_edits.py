"""Taking photo after photo through the editor until every attack set is full."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from faceaudit.attack_sets.manifest import Cell, Entry
from faceaudit.attack_sets.source_photos import PhotoCrop
from faceaudit.attack_sets.store import MANIFEST, Store
from faceaudit.data.contact_sheet import ROWS, TILE
from faceaudit.data.files import fingerprint
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, my_share
from faceaudit.execution.progress import note, progress
from faceaudit.execution.threads import prefetch

if TYPE_CHECKING:
    from faceaudit.attack_sets.editor import Draft, Editor

HOPELESS = 50  # with this many photos tried and none kept, the filter or the phrases are wrong
_NOTE_SECONDS = 60


@dataclass(frozen=True)
class _Photo:
    name: str
    source: str
    sha256: str
    pixels: np.ndarray
    fault: str | None = None


def check_sources(store: Store, folder: Path) -> None:
    """A resumed set must come from the same photos. More may have been added."""
    cells = (cell for name in store.kept for cell in store.entries[name].cells.values())
    for source, sha256 in sorted({(cell.source, cell.sha256) for cell in cells}):
        if not (folder / source).is_file() or fingerprint([folder / source]) != sha256:
            raise InputError(
                f"{store.folder} was made from other photos: {folder / source} is missing or has changed. "
                "Give the same --photos, or choose another --out."
            )


def missing(store: Store, count: int) -> int:
    hopeless = not store.kept and len(store.entries) >= HOPELESS and store.summary().tried >= HOPELESS
    return 0 if hopeless else max(0, count - len(store.kept))


def is_due(store: Store, name: str) -> bool:
    """A skipped photo gets another look, since it may have been repaired."""
    return name not in store.entries or bool(store.entries[name].skipped)


def fill(
    stores: Sequence[Store],
    photos: dict[str, Path],
    folder: Path,
    crop: PhotoCrop,
    editor: Editor,
    count: int,
) -> None:
    """Each set gets the first `count` photos, in their order, that pass: the same ones at any batch size."""
    due = [item for item in photos.items() if any(is_due(s, item[0]) and missing(s, count) for s in stores)]
    read = partial(_read, folder=folder, crop=crop, side=editor.model.side)
    goal = min(count, len(photos))
    started = noted = monotonic()
    first = done = _done(stores, goal)
    with (
        closing(prefetch(read, due, ahead=2 * editor.photos.size)) as loaded,
        progress("Crafting", goal * len(stores) - first) as advance,
    ):
        usable = _usable(loaded, stores, count)
        while batch := list(islice(usable, _next_size(stores, editor, count))):
            _craft_batch(batch, stores, editor, count)
            status = ", ".join(f"{s.attribute.name} {s.summary().kept_share:.0%}" for s in stores)
            advance(_done(stores, goal) - done, f"kept: {status}")
            done = _done(stores, goal)
            if monotonic() - noted > _NOTE_SECONDS and done < goal * len(stores):
                noted = monotonic()
                draw_sheets([store for store in stores if store.drawn < ROWS], photos, crop)
                left = (noted - started) / max(1, done - first) * (goal * len(stores) - done) / 60
                note(f"{done} of {goal * len(stores)} tuples, about {left:.0f} min left. Kept: {status}.")


def _next_size(stores: Sequence[Store], editor: Editor, count: int) -> int:
    """Photos for all processes together. One that ran out of memory takes fewer, and they must agree."""
    return min(sum(gather([editor.photos.size])), max(missing(store, count) for store in stores))


def draw_sheets(stores: Sequence[Store], photos: dict[str, Path], crop: PhotoCrop) -> None:
    for store in stores:
        store.draw(lambda entry: crop.read(photos[entry.name], TILE))


def _done(stores: Sequence[Store], goal: int) -> int:
    return sum(min(goal, len(store.kept)) for store in stores)


def _read(item: tuple[str, Path], folder: Path, crop: PhotoCrop, side: int) -> _Photo:
    name, path = item
    source = path.relative_to(folder).as_posix()
    try:
        return _Photo(name, source, fingerprint([path]), crop.read(path, side))
    except (InputError, OSError) as error:
        return _Photo(name, source, "", np.empty(0), str(error))


def _usable(photos: Iterator[_Photo], stores: Sequence[Store], count: int) -> Iterator[_Photo]:
    entries = (entry for store in stores for entry in store.entries.values())
    seen = {cell.sha256: entry.name for entry in entries for cell in entry.cells.values()}
    for photo in photos:
        fault = photo.fault
        if not fault and seen.setdefault(photo.sha256, photo.name) != photo.name:
            fault = f"{photo.source} is a copy of another photo."
        if not fault:
            yield photo
            continue
        for store in stores:
            if is_due(store, photo.name) and missing(store, count):
                store.add(Entry(name=photo.name, skipped=fault), {})


def _craft_batch(batch: Sequence[_Photo], stores: Sequence[Store], editor: Editor, count: int) -> None:
    """A set that is nearly full takes only the photos that it lacks, and further ones if those fail."""
    while True:
        asked = [
            [p.name for p in batch if is_due(store, p.name)][: missing(store, count)] for store in stores
        ]
        work = [(photo, [i for i, names in enumerate(asked) if photo.name in names]) for photo in batch]
        if not (work := [(photo, wanted) for photo, wanted in work if wanted]):
            return
        drafted = gather(editor.edit([(photo.pixels, wanted) for photo, wanted in my_share(work)]))
        for (photo, wanted), drafts in zip(work, drafted, strict=True):
            for index in wanted:
                _record(stores[index], photo, [draft for draft in drafts if draft.attribute == index])


def _record(store: Store, photo: _Photo, drafts: Sequence[Draft]) -> None:
    cells = {
        d.value: Cell(
            passed=d.passed, score=d.score, attempts=d.attempts, source=photo.source, sha256=photo.sha256
        )
        for d in drafts
    }
    store.add(Entry(name=photo.name, cells=cells), {draft.value: draft.pixels for draft in drafts})


def refuse_empty(store: Store) -> None:
    summary = store.summary()
    if summary.kept:
        return
    if not summary.tried:
        first = next(entry.skipped for entry in store.entries.values())
        raise InputError(f"None of the {summary.skipped} photos could be used. {first}")
    worst = f"; `{next(iter(summary.failures))}` failed most" if summary.failures else ""
    raise InputError(
        f"None of {summary.tried} photos gave a tuple for {summary.attribute}{worst} (see {store.folder / MANIFEST}). "
        "Check the order of --filter-values and the filter's --size, or look at the edits with --no-filter."
    )
