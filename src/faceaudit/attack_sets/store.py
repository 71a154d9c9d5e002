"""An attack set being written, a tuple at a time, by runs that may be killed at any moment.

A tuple's record is written as pending, its pictures are drafted and renamed together, and the record is then
confirmed. Each record is a file of its own until the run folds them into the manifest, so nothing shared is
rewritten while the work goes on.
"""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from faceaudit.attack_sets.definitions import Attribute
from faceaudit.attack_sets.manifest import Entry, Manifest, SetSummary, failures
from faceaudit.data.contact_sheet import ROWS, save_comparison
from faceaudit.data.files import entries
from faceaudit.data.output import atomic, sweep_drafts, write_text
from faceaudit.data.output_locks import check_folder, locked_folder
from faceaudit.data.pictures import Picture, list_pictures
from faceaudit.errors import InputError, some
from faceaudit.execution.distributed import gather, is_main

MANIFEST = "manifest.json"
SHEET = "contact-sheet.png"
_RECORDS = ".records"


def set_folders(out: Path, attributes: Sequence[Attribute], source: Path) -> list[Path]:
    """Where each attribute's set goes: `out` itself for one, a subfolder each for several."""
    if out.resolve().is_relative_to(source.resolve()):
        raise InputError(
            f"{out} lies within the input {source}, which is never altered. Choose another --out."
        )
    if len(attributes) > 1 and (out / MANIFEST).exists():
        raise InputError(f"{out} is one attribute's attack set. Choose another --out for several.")
    folders = [out / attribute.name for attribute in attributes] if len(attributes) > 1 else [out]
    for folder in folders:
        if folder.exists() and entries(folder) and not (folder / MANIFEST).exists():
            raise InputError(f"{folder} holds other files, and no {MANIFEST}. Choose a new or empty folder.")
        check_folder(folder)
    return folders


def read_stored[Stored: (Entry, Manifest)](path: Path, kind: type[Stored]) -> Stored:
    try:
        return kind.model_validate(json.loads(path.read_bytes()))
    except ValueError as error:
        raise InputError(
            f"{path} is damaged, or not from this version of faceaudit. Restore it, or choose another folder."
        ) from error


class Store:
    def __init__(self, folder: Path, attribute: Attribute, settings: dict[str, Any]) -> None:
        self.folder, self.attribute = folder, attribute
        settings = {"attribute": attribute.name, "values": attribute.values} | settings
        self.settings = json.loads(json.dumps(settings))
        self.entries: dict[str, Entry] = {}
        self.drawn = 0  # the rows of the contact sheet, as this run last drew it
        self._files: dict[str, dict[str, Path]] = {}  # by tuple, then by value
        if (folder / MANIFEST).exists():
            self._resume()
        # A tuple that the user has deleted stays deleted, and no longer counts.
        self.kept = {
            name for name, e in self.entries.items() if e.kept and set(e.cells) == set(self.files(name))
        }

    def _resume(self) -> None:
        _sweep(self.folder)
        manifest = read_stored(self.folder / MANIFEST, Manifest)
        records = [read_stored(path, Entry) for path in sorted((self.folder / _RECORDS).glob("[!.]*.json"))]
        if manifest.settings == self.settings:
            self.entries = {entry.name: entry for entry in (*manifest.tuples, *records)}
        elif set(list_pictures(self.folder)) - {self.folder / SHEET}:
            before = manifest.settings
            changed = sorted(
                key for key in before | self.settings if before.get(key) != self.settings.get(key)
            )
            raise InputError(
                f"{self.folder} was made with other settings ({some(changed)}; see its {MANIFEST}), and they must "
                "not be mixed. Repeat the earlier settings, or choose another --out."
            )
        for value in self.attribute.values:
            for name, paths in _pictures(self.folder / value).items():
                self._files.setdefault(name, {})[value] = paths[0]

    def files(self, name: str) -> dict[str, Path]:
        return self._files.get(name, {})

    def add(self, entry: Entry, pictures: Mapping[str, Picture]) -> None:
        """Record what became of a photo, and write its pictures if it is kept. A file is copied as it is."""
        files = {
            value: self.folder / value / f"{entry.name}{getattr(picture, 'suffix', '.png')}"
            for value, picture in (pictures.items() if entry.kept else ())
        }
        if is_main():
            digest = hashlib.sha256(ascii(entry.name).encode()).hexdigest()
            record = self.folder / _RECORDS / f"{digest[:16]}.pending"
            write_text(record, json.dumps(entry.model_dump(exclude_defaults=True)))
            with ExitStack() as drafts:
                for value, path in files.items():
                    _write(pictures[value], drafts.enter_context(atomic(path)))
            record.replace(record.with_suffix(".json"))
        self.entries[entry.name] = entry
        if files:
            self._files[entry.name] = files
            self.kept.add(entry.name)

    def save(self) -> None:
        _sweep(self.folder)
        tuples = [entry.model_dump(exclude_defaults=True) for _, entry in sorted(self.entries.items())]
        manifest = Manifest(settings=self.settings).model_dump() | {"tuples": tuples}
        write_text(self.folder / MANIFEST, json.dumps(manifest, indent=1) + "\n")
        shutil.rmtree(self.folder / _RECORDS, ignore_errors=True)

    def draw(self, source: Callable[[Entry], np.ndarray] | None = None) -> None:
        """The contact sheet. `source` gives the photo that a tuple was edited from."""
        rows: list[list[Picture]] = []
        for name in sorted(self.kept)[:ROWS]:
            if len(self.files(name)) == len(self.attribute.values):
                pictures = [self.files(name)[value] for value in self.attribute.values]
                rows.append([*([source(self.entries[name])] if source else []), *pictures])
        self.drawn = len(rows)
        if rows and is_main():
            values = self.attribute.values
            save_comparison(self.folder / SHEET, ["photo", *values] if source else values, rows)

    def summary(self, wanted: int | None = None) -> SetSummary:
        tried = [entry for entry in self.entries.values() if not entry.skipped]
        kept = (self.entries[name] for name in self.kept)
        retried = sum(any(cell.attempts > 1 for cell in entry.cells.values()) for entry in kept)
        counts = (len(self.kept), len(tried), failures(tried), retried, len(self.entries) - len(tried))
        return SetSummary(self.attribute.name, self.folder, self.attribute.values, *counts, wanted)


@contextmanager
def opened(folder: Path, attribute: Attribute, settings: dict[str, Any]) -> Iterator[Store]:
    """The set in `folder`, new or resumed, for this run alone.

    Under a launcher, the main process writes it. The others keep a copy in memory, to take the same decisions.
    """
    if not is_main():
        yield gather([])[0]
        return
    with locked_folder(folder):
        store = Store(folder, attribute, settings)
        store.save()
        gather([store])
        try:
            yield store
        except BaseException:
            # On a full disk the records remain, and the first error is the one to tell.
            with suppress(InputError):
                store.save()
            raise
        store.save()


def _sweep(folder: Path) -> None:
    """Remove what an interruption left of a tuple: its drafts, and pictures whose record is still pending."""
    sweep_drafts(folder)
    for record in (folder / _RECORDS).glob("[!.]*.pending"):
        entry = read_stored(record, Entry)
        for value in set(entry.cells) & {path.name for path in entries(folder)}:
            for path in _pictures(folder / value).get(entry.name, []):
                path.unlink()
        record.unlink()


def _pictures(folder: Path) -> dict[str, list[Path]]:
    named: dict[str, list[Path]] = {}
    for path in list_pictures(folder) if folder.is_dir() else []:
        named.setdefault(path.relative_to(folder).with_suffix("").as_posix(), []).append(path)
    return named


def _write(picture: Picture, draft: Path) -> None:
    if isinstance(picture, Path):
        shutil.copyfile(picture, draft)
    else:
        Image.fromarray(picture).save(draft, "PNG", compress_level=1)
