"""Finding and fingerprinting the files that users give."""

import hashlib
import os
import re
import unicodedata
import zipfile
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from faceaudit.errors import InputError

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}
_NOTICES = re.compile(
    r"(readme|licen[cs]e|copying|notice|citation|changelog)([-_]\w+)?(\.(md|txt|rst|cff))?|\.git(ignore|keep|attributes)",
    re.IGNORECASE,
)
_PLAIN_NAME = re.compile(r"""[^\s=@+\-'"#].*\.[A-Za-z]\w*""")
_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\\]|\s\Z")
_LFS_POINTER = b"version https://git-lfs"


def entries(folder: Path) -> list[Path]:
    """What a folder holds, in torchvision's order, less what operating systems leave behind."""
    return [folder / entry.name for entry in _listing(folder)]


def subfolders(folder: Path) -> list[Path]:
    return [folder / entry.name for entry in _listing(folder) if entry.is_dir()]


def files_below(folder: Path) -> list[Path]:
    """The `entries` that are files, with those of every subfolder in its place. Links are followed."""
    found = []
    for entry in _listing(folder):
        path = folder / entry.name
        if not entry.is_dir():
            found.append(path)
        elif entry.is_symlink() and any(path.samefile(above) for above in path.parents):
            raise InputError(
                f"{path} links to a folder that it lies in, so its pictures never end. Remove it."
            )
        else:
            found += files_below(path)
    return found


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    if not folder.is_dir():
        cause = "is a file, not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}. Check the path.")
    with os.scandir(folder) as listed:
        kept = [e for e in listed if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS]
    return sorted(kept, key=lambda entry: entry.name)


def opening(path: Path, size: int = 512) -> bytes:
    """The first bytes of a file that must exist and have real content."""
    if not path.is_file():
        cause = "is a folder, not a file" if path.is_dir() else "is no plain file"
        raise InputError(f"{path} {cause if path.exists() else 'does not exist'}. Check the path.")
    with path.open("rb") as file:
        head = file.read(size)
    if not head:
        raise InputError(f"{path} is empty. Copy or download it again.")
    if head.startswith(_LFS_POINTER):
        raise InputError(f"{path} is a Git LFS pointer, not the file itself. Run `git lfs pull`.")
    return head


def unpacked_size(path: Path) -> int:
    """The bytes that reading a file takes, which for a zip archive may be a thousand times its own."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return path.stat().st_size
    try:
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is cut short or damaged. Copy or download it again.") from error


def fingerprint(files: Iterable[Path]) -> str:
    """The SHA-256 of one file; of several, the SHA-256 of their digests in order. A folder is its files."""
    digests = []
    for path in (file for given in files for file in (files_below(given) if given.is_dir() else [given])):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests[0] if len(digests) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()


def name_key(name: str) -> str:
    """What two spellings of one name share: `Hair Color`, `hair-color` and `hair_color` are equal."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "_".join(plain.replace("-", " ").replace("_", " ").split())


def name_within(folder: Path, file: Path) -> str:
    """The path of a listed file from its folder on, with slashes. `relative_to` takes ten times as long."""
    return file.as_posix()[len(folder.as_posix()) if folder.parts else 0 :].lstrip("/")


def name_in_table(name: str) -> str:
    """A `name_within` as a cell that no reader strips, or takes for a formula, a number or a blank.

    An odd name stands behind `./` and is percent-encoded, so no two names share a cell.
    """
    if _PLAIN_NAME.fullmatch(name) and not _UNWRITABLE.search(name):
        return name
    return "./" + _UNWRITABLE.sub(lambda odd: quote(os.fsencode(odd[0])), name.replace("%", "%25"))


def every_file(folder: Path) -> list[Path]:
    """All that would be published with a folder: hidden files too, and those behind links."""
    walked = os.walk(folder, followlinks=True)
    return sorted(
        path for place, _, names in walked for name in names if (path := Path(place, name)).is_file()
    )


def is_system_file(path: Path) -> bool:
    """What a file manager leaves, unless it is large enough for a thumbnail, as Thumbs.db always is."""
    small = path.name.startswith("._") or path.name.lower() in ("desktop.ini", ".directory")
    return (small and path.stat().st_size <= 4096) or (
        path.name == ".DS_Store" and path.read_bytes()[4:8] in (b"Bud1", b"")
    )


def is_notice(path: Path) -> bool:
    """A file in which publishers speak of the folder, such as a README."""
    return bool(_NOTICES.fullmatch(path.name))
