"""Output that is whole or absent, whatever interrupts it."""

import csv
import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from faceaudit.errors import InputError

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+(e[+-]?\d+)?$)")


@contextmanager
def atomic(path: Path, private: bool = False) -> Iterator[Path]:
    """A hidden file to write, which becomes `path` if the block ends well. `private` is owner-only."""
    if is_stream(path):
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
    """Remove what a killed run left half written, in a folder that this run has locked."""
    for draft in folder.rglob(f".{'[0-9a-f]' * 12}.*"):
        draft.unlink()


def is_stream(path: Path) -> bool:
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
