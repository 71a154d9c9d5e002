"""`redact` works in batches: the pictures of one review sheet. A process takes whole ones, and a rerun keeps them."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from faceaudit.data.files import fingerprint
from faceaudit.data.output import atomic
from faceaudit.faces.frames import Face
from faceaudit.faces.geometry import Box
from faceaudit.faces.locate import FaceSource
from faceaudit.redaction.apply.review import PER_SHEET
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method


@dataclass(frozen=True)
class RedactedPicture:
    source: Path
    output: Path | None  # None if it was held back
    faces: Sequence[Face] = ()
    problem: str = ""  # why it was held back, or why it deserves a close look


@dataclass(frozen=True)
class Batch:
    number: int
    outputs: dict[Path, Path]  # by source
    sheet: Path


def in_batches(outputs: dict[Path, Path], review: Path) -> list[Batch]:
    pairs = list(outputs.items())
    return [
        Batch(number, dict(pairs[start : start + PER_SHEET]), review / f"sheet-{number:03}.jpg")
        for number, start in enumerate(range(0, len(pairs), PER_SHEET), start=1)
    ]


@dataclass(frozen=True)
class _StoredFace:
    box: Box
    person: str | None
    score: float | None


# A batch's stamp, and for each picture whether it was written, its faces and its problem.
_RECORD = TypeAdapter(tuple[str, list[tuple[bool, list[_StoredFace], str]]])


def settings_digest(
    method: Method, redactor: Redactor, source: FaceSource, threshold: float, pictures: Sequence[Path]
) -> str:
    """Of all that decides the pixels. The text is a stored format, so it is spelt out."""
    mask, files = redactor.mask, [given.path for given in (source.table, source.detector) if given]
    model = redactor.inpainter.source.identity() if method.kind.draws else None
    others = _states(pictures) if method.kind.averages else None  # their faces are mixed into every picture
    text = (
        f"(({version('faceaudit')!a}, Method(text={method.text!a}, name={method.name!a}, size={method.size}), "
        f"Cover(region={mask.region!a}, shape={mask.shape!a}, margin={mask.margin}), {fingerprint(files)!a}, "
        f"{threshold}, {redactor.runtime.seed}, {model!a}), {others!a})"
    )
    return hashlib.sha256(text.encode()).hexdigest()


class Journal:
    """The batches that a run has finished, kept until it ends. `settings` holds all that decides the pixels."""

    def __init__(self, review: Path, settings: object) -> None:
        self._folder, self._settings = review / ".unfinished", settings

    def record(self, batch: Batch, pictures: Sequence[RedactedPicture]) -> None:
        rows = [
            (
                picture.output is not None,
                [_StoredFace(f.box, f.person, f.score) for f in picture.faces],
                picture.problem,
            )
            for picture in pictures
        ]
        with atomic(self._folder / str(batch.number), private=True) as draft:
            draft.write_bytes(_RECORD.dump_json((self._stamp(batch), rows)))

    def recall(self, batch: Batch) -> list[RedactedPicture] | None:
        """The batch's pictures, if it was finished under these settings and none of its files has changed since."""
        with suppress(OSError, ValueError):
            stamp, rows = _RECORD.validate_json((self._folder / str(batch.number)).read_bytes())
            if stamp == self._stamp(batch):
                return [
                    RedactedPicture(
                        source, output if written else None, [Face(**vars(face)) for face in faces], problem
                    )
                    for (source, output), (written, faces, problem) in zip(
                        batch.outputs.items(), rows, strict=True
                    )
                ]
        return None

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _stamp(self, batch: Batch) -> str:
        files = _states([*batch.outputs, *batch.outputs.values(), batch.sheet])
        return hashlib.sha256(ascii((self._settings, files)).encode()).hexdigest()


def _states(files: Sequence[Path]) -> list[tuple[str, int, int]]:
    """The name, size and time of change of each file that exists."""
    found = [(file.name, file.stat()) for file in files if file.exists()]
    return [(name, state.st_size, state.st_mtime_ns) for name, state in found]
