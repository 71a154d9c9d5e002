"""How `redact` was last run and what it made, so that the review can run it again on just what has changed."""

import hashlib
import inspect
import json
import marshal
import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, is_dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

from faceaudit.data.files import name_within
from faceaudit.options import PathLike
from faceaudit.regions.box_edits import Mark, marks_of
from faceaudit.regions.box_entries import BoxEntry
from faceaudit.regions.review_folder import ReviewFolder

_FORMAT = 1
_NOT_REPEATED = ("faces", "review", "seal")  # the review folder holds their boxes and keys from then on


class Made(NamedTuple):
    version: str  # the original's fingerprint
    output: str | None  # within the release; None if it was held back
    covered: str  # `coverage` of its rows
    state: str  # of the output


@dataclass(frozen=True)
class LastRun:
    options: dict[str, Any]
    # The options that name a file or folder: from the review folder, so that they can move together, and in full.
    paths: dict[str, list[str]]
    settings: str = ""  # a digest of all that decides the pixels, but for the boxes
    source_state: str = ""
    release_state: str = ""
    files: dict[str, Made] = field(default_factory=dict)  # by their names in boxes.csv

    @classmethod
    def of(cls, function: Callable[..., Any], arguments: Mapping[str, Any], review: Path) -> Self:
        """Of a call, whatever its options. Those that are declared as a `PathLike` may be paths."""
        given: dict[str, Any] = {}
        for name, value in arguments.items():
            given |= vars(value) if is_dataclass(value) else {name: value}
        options, paths = {}, {}
        for name, parameter in inspect.signature(function).parameters.items():
            value, declared = given[name], (parameter.annotation, *get_args(parameter.annotation))
            if name in _NOT_REPEATED:
                continue
            if PathLike in declared and value and (name == "out" or Path(value).exists()):
                paths[name] = _spellings(Path(value).resolve(), review.resolve())
            else:
                options[name] = json.loads(json.dumps(value, default=_plain))
        return cls(options, paths)

    @classmethod
    def read(cls, review: ReviewFolder) -> Self | None:
        with suppress(OSError, ValueError, TypeError, KeyError):
            stored = json.loads(review.last_run.read_bytes())
            if stored.pop("format_version") == _FORMAT:
                return cls(**stored | {"files": {name: Made(*own) for name, own in stored["files"].items()}})
        return None

    def to_json(self) -> bytes:
        return json.dumps({"format_version": _FORMAT, **vars(self)}).encode()

    def arguments(self, review: Path) -> dict[str, Any]:
        """Those of the call, with each path where it is now."""
        found = {name: [(review / one).resolve() for one in own] for name, own in self.paths.items()}
        return self.options | {name: next(filter(Path.exists, own), own[0]) for name, own in found.items()}


def _plain(value: Any) -> str | list[Any]:
    return os.fspath(value) if isinstance(value, os.PathLike) else sorted(value)


def _spellings(path: Path, review: Path) -> list[str]:
    with suppress(ValueError):  # on Windows, they may be on different drives
        return [os.path.relpath(path, review), str(path)]
    return [str(path)]


def made(entry: BoxEntry, version: str, output: Path | None, release: Path) -> Made:
    state = _state(output) if output else ""
    return Made(
        version,
        name_within(release, output) if output else None,
        coverage(entry, marks_of(entry.regions)),
        state,
    )


def coverage(entry: BoxEntry, marks: Iterable[Mark]) -> str:
    """A digest of all that a file's rows, which hold these `marks`, say of its output."""
    covering = ((one.kind, one.person, [key[:5] for key in one.keys]) for one in marks if one.covers)
    covered = b"".join(sorted({marshal.dumps(one, 2) for one in covering}))  # version 2 goes by value alone
    return digest((entry.version, entry.regions is None, hashlib.sha256(covered).hexdigest()))


def folder_state(folder: Path) -> str:
    """A digest of the names, sizes and times of change of all but its hidden files."""
    states = []
    for place, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        within = os.path.relpath(place, folder)
        states += [(within, name, _state(f"{place}/{name}")) for name in names if not name.startswith(".")]
    return digest(sorted(states))


def _state(file: PathLike) -> str:
    with suppress(OSError):
        state = os.stat(file)  # noqa: PTH116 (the review asks often, and a Path takes longer to make)
        return f"{state.st_size} {state.st_mtime_ns}"
    return ""


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]
