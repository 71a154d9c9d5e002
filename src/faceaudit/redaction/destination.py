"""Where `redact` writes, and the proof that it replaces nothing but its own earlier output."""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from faceaudit.data.files import every_file, fingerprint, is_notice, is_system_file, name_within
from faceaudit.data.output import atomic, sweep_drafts
from faceaudit.data.output_locks import LOCK, check_folder, locked_folder
from faceaudit.data.pictures import SUFFIXES, VIDEO_CONTAINERS, VIDEO_SUFFIXES
from faceaudit.datasets.layout import is_layout
from faceaudit.errors import InputError, some
from faceaudit.execution.distributed import rank
from faceaudit.execution.progress import tracked
from faceaudit.execution.threads import prefetch
from faceaudit.options import PathLike
from faceaudit.redaction.withdrawn import Withdrawn
from faceaudit.regions.box_entries import BoxEntry, read_entries, version_of
from faceaudit.regions.box_table import write_boxes
from faceaudit.regions.review_folder import RedactionRecord, ReviewFolder

_HEADER = "faceaudit redact, format 1: the SHA-256 of the source folder's path, and of each file that it has written"
# Formats that cannot be written, or not without wrecking a photo, and what they become.
_CONVERTED = {".heic": ".jpg", ".heif": ".jpg", ".gif": ".png", ".pbm": ".png"}
_CONVERTED |= dict.fromkeys(VIDEO_SUFFIXES - VIDEO_CONTAINERS.keys(), ".mp4")


class Destination:
    """The output folder, and beside it the review folder, which names the originals and stays private."""

    def __init__(self, source: Path, out: Path, review: PathLike | None) -> None:
        self.source = source
        self.out = out
        self.private = ReviewFolder.of(out, review)
        self.review, self.boxes = self.private.path, self.private.boxes
        self.withdrawn = Withdrawn(self.private, out)
        # One for each process, since appends from several machines can overwrite each other.
        self._ledger = self.review / f"written{f'-{rank()}' if rank() else ''}.txt"
        self._lock = threading.Lock()
        self._originals: dict[Path, Path] = {}  # of what this run may write
        self.origin = hashlib.sha256(bytes(source.resolve())).hexdigest()
        for first, second in ((out, source), (self.review, source), (self.review, out)):
            outer, inner = sorted((first.resolve(), second.resolve()))
            if inner.is_relative_to(outer):
                raise InputError(
                    f"{first} and {second} lie one within the other, so originals could be replaced or published. "
                    "Give --out and --review folders of their own."
                )
        check_folder(out)
        check_folder(self.review)

    def claim(self, names: Mapping[Path, Path]) -> None:
        """Say whose output each file is, so that one made from other pixels is withdrawn and not overwritten."""
        self._originals = {name: path for path, name in names.items()}

    def coded(self, name: str) -> str:
        """In place of a dataset's folder or file name that may say more than which part of it this is."""
        return name if name in (".", "..") or is_layout(name) else self.private.code_names([name])[0]

    def names(self, pictures: Sequence[Path], in_folders: bool = False) -> dict[Path, Path]:
        """Each picture's path in the output folder. `a.heic` becomes `a.jpg`, or `a.heic.jpg` beside an `a.jpg`.

        Under code names, they stay `in_folders` only where annotations depend on those.
        """
        if self.private.key.exists():
            codes = self.private.code_names(name_within(self.source, path) for path in pictures)
            usual = {
                path: path.suffix.lower()
                for path in pictures
                if path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES
            }
            suffixes = (_CONVERTED.get(own := usual.get(path, ".jpg"), own) for path in pictures)
            # They are written in this order too, so that their times of change say nothing.
            named = sorted(zip(codes, suffixes, pictures, strict=True))
            folders = {
                folder: self.out.joinpath(
                    *map(self.coded, folder.relative_to(self.source).parts if in_folders else ())
                )
                for folder in {path.parent for path in pictures}
            }
            return {path: folders[path.parent] / f"{code}{ending}" for code, ending, path in named}
        taken, names = {str(path).casefold() for path in pictures}, {}
        for path in pictures:
            name = path
            known = path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES
            if suffix := _CONVERTED.get(path.suffix.lower()) if known else ".jpg":
                name = path.with_suffix(suffix) if known else path.with_name(path.name + suffix)
                while str(name).casefold() in taken:
                    name = name.with_name(f"{name.stem}{path.suffix}{suffix}")
                taken.add(str(name).casefold())
            names[path] = self.out / name.relative_to(self.source)
        return names

    @cached_property
    def _is_same_source(self) -> bool:
        """As the earlier runs had. A folder that was moved is known by most of its files."""
        if self.origin in self._written or not (self._written and self.boxes.exists()):
            return self.origin in self._written
        entries = read_entries(self.boxes, [self.source])
        same = prefetch(
            lambda one: one.picture is not None and version_of(one.picture) == one.version, entries
        )
        return 2 * sum(same) > len(entries)

    @property
    def has_table(self) -> bool:
        """Whether the table of boxes is of this source."""
        return self.boxes.exists() and self._is_same_source

    @property
    def is_corrected(self) -> bool:
        """Whether it also holds somebody's work."""
        return self.has_table and self._holds_work

    @cached_property
    def is_edited(self) -> bool:
        """When this was first asked. What a review edits later is merged into the run's own table."""
        return self.boxes.exists() and not self._wrote(self.boxes)

    @property
    def _holds_work(self) -> bool:
        record = RedactionRecord.read(self.private)
        return self.is_edited or bool(record and record.corrected)

    def keep_tables(self, fed_back: bool, absent_read: bool) -> None:
        """Before they are written anew, copy any that holds work which the new ones may lack, such as a column."""
        if self._is_edited_by_hand() or (self.boxes.exists() and self._holds_work and not fed_back):
            self._keep_table(self.boxes)
        if self.private.absent.exists() and not (absent_read and self._wrote(self.private.absent)):
            self._keep_table(self.private.absent)

    def _is_edited_by_hand(self) -> bool:
        if not self.boxes.exists():
            return False
        digest = fingerprint([self.boxes])
        return self._ledgers().isdisjoint((digest, f"review@{digest}"))

    def save_edits(self, entries: Sequence[BoxEntry], read_anew: bool) -> None:
        """Write a review's table. Unless it was `read_anew`, it replaces that review's own."""
        if read_anew and self._is_edited_by_hand():
            self._keep_table(self.boxes)
        with atomic(self.boxes, private=True) as draft:
            write_boxes(draft, entries)
            with draft.open("r+b") as file:
                os.fsync(file)
            self.enter(f"review@{fingerprint([draft])}")

    def remove_static_page(self) -> None:
        """0.2.0's, which would go on offering an outdated table."""
        for path in (self.review / "review.html", *self.review.glob("review-*.[cj]s*")):
            if path.exists() and self._wrote(path):
                path.unlink()

    def _keep_table(self, table: Path) -> None:
        shutil.copy(table, table.with_stem(f"boxes-edited-{fingerprint([table])[:8]}"))

    @contextmanager
    def locked(self, pictures: Sequence[Path], fed_back: bool) -> Iterator[None]:
        """Check that nothing can be lost, and keep other runs away. `fed_back` says the table of boxes is input."""
        self.review.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked_folder(self.out), locked_folder(self.review):
            if self.is_edited and not fed_back:
                raise InputError(
                    f"{self.boxes} has been corrected. Use it with --faces {self.boxes}, or move it away."
                )
            self._check_review()
            if self._is_same_source:
                sweep_drafts(self.out)
            self._check_earlier_output(pictures)
            self.enter(self.origin)
            yield

    def _check_earlier_output(self, pictures: Sequence[Path]) -> None:
        """Only an earlier run on the same folder may be replaced. Any other file may be somebody's only copy."""
        present = self._outputs()
        digests = tracked("Checking the earlier output", lambda path: fingerprint([path]), present)
        if foreign := [
            path for path, digest in zip(present, digests, strict=True) if digest not in self._written
        ]:
            raise InputError(
                f"{self.out} holds files that redact did not write, such as {some(foreign, 2)}. They would be "
                "replaced or published with the rest. Choose an empty folder."
            )
        if present and not self._is_same_source:
            raise InputError(
                f"{self.out} holds the redacted pictures of another folder. Choose an empty one."
            )
        if present and (linked := {p.resolve() for p in present} & {p.resolve() for p in pictures}):
            raise InputError(
                f"{min(linked)} is both an input and an output. Choose an empty folder for --out."
            )

    def _check_review(self) -> None:
        ledgers = [
            path for path in self.review.glob("written*.txt") if re.fullmatch(r"written(-\d+)?", path.stem)
        ]
        foreign = [
            path for path in ledgers if path.read_bytes()[: len(_HEADER)] not in (b"", _HEADER.encode())
        ]
        replaced = [self.private.names, self.private.record, self.private.last_run]
        foreign += [path for path in replaced if path.exists() and not self._wrote(path)]
        if foreign:
            raise InputError(
                f"{self.review} holds files that redact did not write and would replace, such as {some(foreign, 2)}. "
                "Give --review an empty folder."
            )

    def _outputs(self) -> list[Path]:
        lock = self.out / LOCK
        return [
            path
            for path in every_file(self.out)
            if not (path == lock or is_system_file(path) or is_notice(path))
        ]

    def withdraw_all_but(self, outputs: Collection[Path]) -> None:
        """Take every other earlier output out of the release, and the folders that it leaves."""
        # By name, a file system that ignores case would deceive us.
        kept = {_identity(path) for path in outputs}
        stale = [path for path in self._outputs() if _identity(path) not in kept and self._wrote(path)]
        for path in stale:
            self.withdrawn.take(path)
        for seal in list(self.private.seals.rglob("*.age")):
            if not (path := self.out / seal.relative_to(self.private.seals).with_suffix("")).exists():
                self.withdrawn.take(path)
        self.withdrawn.clear_folders(stale, self._outputs(), renamed=self.private.key.exists())

    def _wrote(self, path: Path) -> bool:
        return fingerprint([path]) in self._written

    def write(self, path: Path, content: bytes, private: bool = False) -> None:
        # Entered first, so that whatever stops the run, every file that it left is known.
        self._make_way(path, hashlib.sha256(content).hexdigest())
        with atomic(path, private) as draft:
            draft.write_bytes(content)

    @contextmanager
    def writing(self, path: Path, private: bool = False) -> Iterator[Path]:
        """As `write`, for a file that is too large to hold."""
        with atomic(path, private) as draft:
            yield draft
            self._make_way(path, fingerprint([draft]))

    def _make_way(self, path: Path, digest: str) -> None:
        if original := self._originals.get(path):
            version = version_of(original)
            earlier = fingerprint([path]) if path.is_file() else digest
            if earlier != digest and f"{earlier}@{version}" not in self._written:
                self.withdrawn.take(path)
            digest += f" {digest}@{version}"
        self.enter(digest)

    def enter(self, digest: str) -> None:
        with self._lock, self._ledger.open("a", encoding="ascii") as file:
            file.write(f"\n{digest}" if file.tell() else f"{_HEADER}\n{digest}")

    @cached_property
    def _written(self) -> set[str]:
        return self._ledgers()

    def _ledgers(self) -> set[str]:
        return {
            word
            for file in self.review.glob("written*.txt")
            for word in file.read_text(errors="replace").split()
        }


def _identity(path: Path) -> tuple[int, int]:
    state = path.stat()
    return state.st_dev, state.st_ino
