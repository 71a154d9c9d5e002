"""A seal: the pixels that one released file hides, as a tar archive that age encrypts."""

import io
import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, Literal, NamedTuple, Self

import cv2
import numpy as np
import pyrage

from faceaudit.data.files import fingerprint
from faceaudit.data.output import atomic, write_text
from faceaudit.data.tables import read_text
from faceaudit.errors import InputError
from faceaudit.options import PathLike
from faceaudit.redaction.destination import Destination
from faceaudit.regions.geometry import Window
from faceaudit.results.record import Record

_MANIFEST, _RECIPIENTS = "seal.json", "recipients.txt"
_SECRET = "AGE-SECRET-KEY-"


class Manifest(Record):
    format_version: Literal[1] = 1
    sha256: str  # of the released file
    frames: int


class Patch(NamedTuple):
    frame: int
    left: int
    top: int
    png: bytes

    @classmethod
    def cut(cls, frame: int, pixels: np.ndarray, window: Window, compressed: bool) -> Self:
        """Compressing takes ten times as long, which only a video's many patches repay."""
        plain = [cv2.IMWRITE_PNG_COMPRESSION, 0, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
        png = cv2.imencode(
            ".png", cv2.cvtColor(pixels[window], cv2.COLOR_RGB2BGR), [] if compressed else plain
        )[1]
        return cls(frame, window[1].start, window[0].start, png.tobytes())

    def paste(self, pixels: np.ndarray) -> None:
        own = cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
        assert own is not None
        pixels[self.top : self.top + own.shape[0], self.left : self.left + own.shape[1]] = own


@dataclass(frozen=True)
class Sealer:
    destination: Destination
    keys: list[str]  # public ones

    @classmethod
    def of(cls, given: PathLike | None, destination: Destination) -> Self | None:
        """A release that was sealed stays so, or a later run would leave seals that no longer fit."""
        stored = destination.private.seals / _RECIPIENTS
        if given is None and not stored.is_file():
            return None
        text = str(stored if given is None else given).strip()
        is_key = not text or (text.upper().startswith(("AGE1", _SECRET)) and not Path(text[:200]).is_file())
        keys = _lines(text if is_key else read_text(Path(text)))
        if any(key.upper().startswith(_SECRET) for key in keys):
            raise InputError(
                "--seal was given a private key. Give the public one: `age-keygen -y FILE` prints it."
            )
        try:
            if _recipients(keys):
                return cls(destination, keys)
        except pyrage.RecipientError:
            pass
        raise InputError(
            "--seal takes a public key that `age-keygen` made (age1…), or a file with one on each line."
        )

    def keep_keys(self) -> None:
        write_text(self.destination.private.seals / _RECIPIENTS, "".join(f"{key}\n" for key in self.keys))

    def place(self, output: Path) -> Path:
        return self.destination.private.seal_of(output.relative_to(self.destination.out))

    def seal(self, output: Path, patches: Iterable[Patch], frames: int) -> None:
        """The archive is encrypted as it is made, so it is never on disk or whole in memory."""

        def blocks() -> Iterator[bytes]:
            yield _member(
                _MANIFEST, Manifest(sha256=fingerprint([output]), frames=frames).model_dump_json().encode()
            )
            for number, one in enumerate(patches):
                yield _member(f"{one.frame}/{one.left}-{one.top}-{number}.png", one.png)
            yield bytes(2 * tarfile.BLOCKSIZE)

        with atomic(self.place(output), private=True) as draft, draft.open("wb") as file:
            pyrage.encrypt_io(_Stream(blocks()), file, _recipients(self.keys))


def _recipients(keys: Sequence[str]) -> list[Any]:
    return [pyrage.x25519.Recipient.from_str(key) for key in keys]


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def _member(name: str, content: bytes) -> bytes:
    header = tarfile.TarInfo(name)
    header.size, header.mode = len(content), 0o600
    return header.tobuf() + content + bytes(-len(content) % tarfile.BLOCKSIZE)


class _Stream:
    """Blocks of bytes, as a file to read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._block = blocks, io.BytesIO()

    def read(self, size: int) -> bytes:
        if not (part := self._block.read(size)):
            self._block = io.BytesIO(next(self._blocks, b""))
        return part or self._block.read(size)


def read_identities(path: Path) -> list[Any]:
    try:
        if identities := [pyrage.x25519.Identity.from_str(line) for line in _lines(read_text(path))]:
            return identities
    except pyrage.IdentityError:
        pass
    raise InputError(
        f"{path} is not a private key that `age-keygen` made ({_SECRET}…). If it has a passphrase, open it with "
        "`age -d` first."
    )


@contextmanager
def unsealed(
    seal: Path, released: Path, identities: list[Any], scratch: Path
) -> Iterator[tuple[Manifest, Iterator[Patch]]]:
    """The patches in order of their frames, once the whole seal is found intact and of this very file."""
    if not seal.is_file():
        raise InputError(
            f"{released} has no seal at {seal}. If it was added to the release, leave it out with --only."
        )
    with TemporaryFile(dir=scratch) as plain, seal.open("rb") as file:
        try:
            pyrage.decrypt_io(file, plain, identities)
            plain.seek(0)
            archive = tarfile.TarFile(fileobj=plain)
            manifest = Manifest.model_validate_json(_content(archive, _MANIFEST))
        except (pyrage.DecryptError, OSError, tarfile.TarError, KeyError, ValueError) as error:
            if "No matching keys" in str(error):
                raise InputError(
                    f"The key does not open {seal}. Give the private key that it was sealed for."
                ) from error
            raise InputError(
                f"{seal} is damaged or was changed ({error}). Fetch it again from a backup."
            ) from error
        if manifest.sha256 != fingerprint([released]):
            raise InputError(
                f"{released} is not the file that {seal} was made for, so one of them was changed. Give the release "
                "as `redact` wrote it, or leave this file out with --only."
            )
        places = ((re.fullmatch(r"(\d+)/(\d+)-(\d+)-\d+\.png", one.name), one) for one in archive)
        yield (
            manifest,
            (Patch(int(at[1]), int(at[2]), int(at[3]), _content(archive, one)) for at, one in places if at),
        )


def _content(archive: tarfile.TarFile, member: str | tarfile.TarInfo) -> bytes:
    return (archive.extractfile(member) or io.BytesIO()).read()
