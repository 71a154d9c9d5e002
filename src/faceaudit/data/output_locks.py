"""Before any long work: can an output be written, would that lose anything, and is another run at it?"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from faceaudit.data.output import is_stream
from faceaudit.errors import InputError
from faceaudit.options import PathLike

LOCK = ".faceaudit.lock"


def check_folder(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give the name of a folder to write into.")
    _check_writable(folder)


def _check_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.resolve().parents) if place.exists())
    # Root, as which CI often runs, has access to anything. A file with no write bits is still meant to stay.
    read_only = nearest.is_file() and not nearest.stat().st_mode & 0o222
    if read_only or not os.access(nearest, os.W_OK) or (nearest != path and not nearest.is_dir()):
        raise InputError(f"Cannot write {path}: {nearest} is not writable. Choose another place.")


def check_output(path: Path, earlier: str = "", inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that could not be written, or whose writing would lose something.

    A file that is already there is replaced only if it is empty, or its start matches the pattern `earlier`.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    _check_writable(path)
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
def locked_output(file: PathLike | None, earlier: str = "", inputs: Iterable[Path] = ()) -> Iterator[None]:
    """Check an output before any long work, as `check_output` does, and keep other runs from it meanwhile."""
    if file is None or is_stream(Path(file)):
        yield
        return
    check_output(Path(file), earlier, inputs)
    path = Path(file).resolve()
    with _locked(path.with_name(f".{path.name[-100:]}.lock"), file):
        yield


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """The lock lies inside, since a mounted folder's parent may be read-only, or another on each machine."""
    check_folder(folder)
    with _locked(folder / LOCK, folder):
        yield


@contextmanager
def _locked(marker: Path, output: PathLike) -> Iterator[None]:
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(marker).acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"Another run is writing {output}, or two outputs have the same name. Wait, or choose another place."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror}. Choose another place.") from error
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses while it is open, and there filelock removes it
                marker.unlink()
