"""Output that is whole or absent, whatever interrupts it."""

import csv
import os
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from faceaudit.data.files import PathLike
from faceaudit.errors import InputError

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$)")


@contextmanager
def atomic(path: Path, private: bool = False) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` if the block ends well. `private` is owner-only."""
    if _is_stream(path):
        yield path
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place."
        ) from error


def sweep_drafts(folder: Path) -> None:
    """Remove what a killed run left half written, in a folder that this run has claimed."""
    for draft in folder.rglob(f".{'[0-9a-f]' * 12}.*"):
        draft.unlink()


def check_output(path: Path, earlier: str = "", inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that could not be written, or whose writing would lose something.

    A file that is already there is replaced only if it is empty, or its start matches the pattern `earlier`.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    nearest = next(place for place in (path, *path.resolve().parents) if place.exists())
    if not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise InputError(f"Cannot write {path}: {nearest} is not writable. Choose another place.")
    if not path.is_file():
        return
    if any(given.exists() and path.samefile(given) for given in inputs):
        raise InputError(f"{path} is also an input, and writing it would destroy that. Choose another name.")
    with path.open(encoding="latin-1") as file:
        start = file.read(1024)
    if start and not re.match(earlier, start, re.DOTALL):
        raise InputError(
            f"{path} exists and is not an earlier output of this kind, so replacing it would lose it. Choose "
            "another name, or delete it."
        )


@contextmanager
def claimed(file: PathLike | None, earlier: str = "", inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Check an output before any long work, as `check_output` does, and keep other runs from it meanwhile."""
    if file is None or _is_stream(Path(file)):
        yield
        return
    from filelock import FileLock, Timeout

    check_output(Path(file), earlier, inputs)
    path = Path(file).resolve()
    marker = path.with_name(f".{path.name[-100:]}.lock")
    try:
        lock = FileLock(marker).acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another run is writing {file}, or two outputs have the same name. Wait, or choose another place."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Choose another place.") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses while it is open, and there filelock removes it
                marker.unlink()


def _is_stream(path: Path) -> bool:
    """/dev/stdout and the like must be written to, not replaced."""
    return path.is_char_device() or path.is_fifo()


def write_text(path: Path, text: str, private: bool = False) -> None:
    with atomic(path, private) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], private: bool = False
) -> None:
    """CSV in which no name can turn into a spreadsheet formula."""
    with (
        atomic(path, private) as draft,
        draft.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_as_text, header))
        writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """A cell as it was before `write_table` guarded it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
