"""A release under review. `boxes.csv` holds every correction, and is read anew whenever anything else writes it."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from faceaudit.data.pictures import is_video
from faceaudit.errors import InputError, first_line
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.last_run import LastRun, Made, coverage, digest, folder_state
from faceaudit.regions.box_edits import Edit, FileState, Mark, marks_of
from faceaudit.regions.box_entries import BoxEntry, read_entries
from faceaudit.regions.box_rows import UNCONFIRMED
from faceaudit.regions.region import Face
from faceaudit.regions.review_folder import RedactionRecord, ReviewFolder, file_stamp
from faceaudit.review.earlier_folders import run_of_static_page


@dataclass(frozen=True)
class File:
    entry: BoxEntry
    made: Made | None
    named: tuple[Mark, ...] = ()  # by the last audit
    near: tuple[Mark, ...] = ()

    @property
    def version(self) -> str:
        """Of the pixels that its boxes are to be shown on."""
        unknown = self.entry.version in ("", UNCONFIRMED)
        return self.made.version if unknown and self.made else self.entry.version

    @cached_property
    def id(self) -> str:
        return digest((self.entry.name, self.version))

    @cached_property
    def state(self) -> FileState:
        return FileState.of(self.entry)

    @cached_property
    def stale(self) -> bool:
        return not self.made or self.made.covered != coverage(self.entry, self.state.marks)

    def described(self) -> dict[str, object]:
        return {
            "id": self.id,
            "version": self.version,
            "name": self.entry.name,
            "output": self.made and self.made.output,
            "made": self.made and self.made.state,
            "video": is_video(self.entry.picture or Path(self.entry.name)),
            "note": self.entry.note,
            "stale": self.stale,
            "state": self.state,
            "named": self.named,
            "near": self.near,
        }


class Session:
    """Any thread may use it. `release` may also be the review folder, and `redact` is that command's function."""

    def __init__(self, release: Path, redact: Callable[..., object]) -> None:
        beside = ReviewFolder.of(release, None)
        self.folder = beside if beside.boxes.is_file() else ReviewFolder(release)
        if not self.folder.boxes.is_file():
            raise InputError(
                f"{beside.boxes} does not exist. Give the folder that `faceaudit redact` wrote to, or else the "
                "one that its --review named."
            )
        self._release, self._redact = release, redact
        self._lock, self._updating = threading.RLock(), threading.Lock()
        self._stamps: object = None
        self._read_anew = True
        self._waiting: set[object] = set()
        self.files: dict[str, File] = {}
        self.revision, self.problem = 0, ""
        self._refresh()

    def _stamped(self) -> object:
        return [file_stamp(path) for path in (self.folder.boxes, self.folder.last_run, self.folder.named)]

    def _refresh(self) -> None:
        with self._lock, self.folder.locked_table():
            self._read()

    def _read(self) -> None:
        if (stamps := self._stamped()) == self._stamps:
            return
        run = LastRun.read(self.folder) or run_of_static_page(self.folder, self._release)
        arguments = run.arguments(self.folder.path)
        source = arguments["folder"]
        if not source.is_dir():
            raise InputError(
                f"The originals are no longer in {source}. Run `faceaudit redact` on them where they are now, with "
                "the same --out and options. The corrections are kept."
            )
        named = read_entries(self.folder.named, [source]) if self.folder.named.exists() else []
        bare = {entry.version: marks_of(entry.regions) for entry in named}
        record = RedactionRecord.read(self.folder)
        near = {
            version: marks_of(Face(box, score=score) for box, score in misses)
            for version, misses in (record.near_misses.items() if record else ())
        }
        files = (
            File(one, run.files.get(one.name), bare.get(one.version, ()), near.get(one.version, ()))
            for one in read_entries(self.folder.boxes, [source])
        )
        self.files = {file.id: file for file in files}
        self.run, self.arguments = run, arguments
        self.destination = Destination(source, arguments["out"], self.folder.path)
        self._stamps, self._read_anew = stamps, True
        self.revision += 1

    def listing(self) -> dict[str, Any]:
        with self._lock:
            self._refresh()
            return {"revision": self.revision, "files": [file.described() for file in self.files.values()]}

    def edit(self, edits: Sequence[Edit]) -> dict[str, Any]:
        """On disk when it returns. An edit reaches every copy of its pixels, and no others."""
        with self._lock, self.folder.locked_table():
            self._read()
            changed: dict[str, File] = {}
            for edit in edits:
                if not (own := [file for file in self.files.values() if file.version == edit.version]):
                    raise InputError("That file has left the release, so the edit was not made.")
                for file in (changed.get(one.id, one) for one in own):
                    changed[file.id] = replace(file, entry=edit.applied(file.entry))
            files = self.files | changed
            self.destination.save_edits([file.entry for file in files.values()], self._read_anew)
            self.files, self._stamps, self._read_anew = files, self._stamped(), False
            self.revision += 1
            return {"revision": self.revision, "files": [file.described() for file in changed.values()]}

    def status(self) -> dict[str, Any]:
        """`moved` says that files came, went or changed since the last run."""
        # First, so that a run which ends meanwhile is not taken for one that failed.
        busy = bool(self._waiting)
        self._refresh()
        run, files, destination = self.run, self.files, self.destination
        states = folder_state(destination.source), folder_state(destination.out)
        return {
            "revision": self.revision,
            "stale": sum(file.stale for file in files.values()),
            "moved": states != (run.source_state, run.release_state) or len(files) != len(run.files),
            "busy": busy,
            "problem": self.problem,
        }

    def update(self) -> None:
        """Redact again what has changed, if anything has."""
        with self._updating:
            if (status := self.status())["stale"] or status["moved"]:
                self._redact(**self.arguments, faces=self.folder.boxes, review=self.folder.path)
                self._refresh()

    def start_update(self) -> None:
        def attempt() -> None:
            try:
                self.update()
                self.problem = ""
            except Exception as error:  # for the page to show
                self.problem = str(error) if isinstance(error, InputError) else first_line(error)
            self._waiting.remove(thread)

        self._waiting.add(thread := threading.Thread(target=attempt, daemon=True))
        thread.start()
