"""Finding and fingerprinting the files that users give."""

import hashlib
import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from faceaudit.errors import InputError

PathLike = str | os.PathLike[str]

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_LFS_POINTER = b"version https://git-lfs"


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in torchvision's order, less what operating systems leave behind."""
    if not folder.is_dir():
        cause = "is a file, not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. Check the path.")
    names = sorted(path.name for path in folder.iterdir())
    return [folder / name for name in names if not name.startswith(".") and name not in _SYSTEM_FOLDERS]


def subfolders(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if path.is_dir()]


def opening(path: Path, size: int = 512) -> bytes:
    """The first bytes of a file that must exist and have real content."""
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {cause}. Check the path.")
    with path.open("rb") as file:
        head = file.read(size)
    if not head:
        raise InputError(f"{path} is empty. Copy or download it again.")
    if head.startswith(_LFS_POINTER):
        raise InputError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return head


def fingerprint(files: Iterable[Path]) -> str:
    """The SHA-256 of one file; of several, the SHA-256 of their digests in order."""
    digests = []
    for path in files:
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def name_key(name: str) -> str:
    """What two spellings of one name share: `Hair Color`, `hair-color` and `hair_color` are equal."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "_".join(plain.replace("-", " ").replace("_", " ").split())
