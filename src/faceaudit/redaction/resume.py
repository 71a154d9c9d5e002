"""`redact` works in batches of pictures. A process takes whole ones, and a rerun keeps them."""

import hashlib
import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from faceaudit.data.files import fingerprint, name_in_table, name_within
from faceaudit.data.output import atomic
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.last_run import LastRun, made
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder
from faceaudit.regions.geometry import Box
from faceaudit.regions.region import FACE, Face, Keep, Origin, Region, faces_among, new_region

_PER_BATCH = 20


@dataclass(frozen=True)
class RedactedPicture:
    source: Path
    output: Path | None  # None if it was held back
    regions: Sequence[Region] = ()
    problem: str = ""  # why it was held back, or why it deserves a close look
    near: Sequence[Region] = ()

    @property
    def faces(self) -> list[Face]:
        return faces_among(self.regions)


@dataclass(frozen=True)
class Batch:
    number: int
    outputs: dict[Path, Path]  # by source


def in_batches(outputs: dict[Path, Path]) -> list[Batch]:
    pairs = list(outputs.items())
    return [
        Batch(number, dict(pairs[start : start + _PER_BATCH]))
        for number, start in enumerate(range(0, len(pairs), _PER_BATCH), start=1)
    ]


@dataclass(frozen=True)
class _StoredRegion:
    box: Box
    person: str | None
    score: float | None
    keep: Keep = ""
    near: bool = False
    kind: str = FACE
    origin: Origin = "detected"


# A batch's stamp, and for each picture whether it was written, its faces and its problem.
_RECORD = TypeAdapter(tuple[str, list[tuple[bool, list[_StoredRegion], str]]])


def settings_digest(
    method: Method, redactor: Redactor, finder: RegionFinder, pictures: Sequence[Path]
) -> str:
    """Of all that decides the pixels, which includes the release of faceaudit."""
    settings = (
        version("faceaudit"),
        method,
        redactor.mask,
        redactor.runtime.seed,
        finder.threshold,
        fingerprint(filter(None, [finder.face_model])),
        finder.consent.identity if finder.consent else None,
        redactor.inpainter.source.identity() if method.kind.draws else None,
        file_states(pictures) if method.kind.averages else None,  # their faces are mixed into every picture
        *sorted(finder.detectors.keys() - {FACE}),
        *((one.name, one.version, one.regions, one.checked, one.note) for one in finder.corrections.entries),
        *(path.name for path, said in finder.corrections.said.items() if said.correction),
    )
    return hashlib.sha256(ascii(settings).encode()).hexdigest()


def unchanged(
    names: dict[Path, Path], finder: RegionFinder, destination: Destination, settings: str
) -> dict[Path, RedactedPicture]:
    """The files whose output the last run made from the same pixels, corrected boxes and `settings`."""
    last, same = LastRun.read(destination.private), {}
    for path, output in names.items() if last and last.settings == settings else ():
        said, name = finder.corrections.of(path), name_in_table(name_within(destination.source, path))
        own = None if said.added else said.correction
        if last and own and last.files.get(name) == made(own, said.version, output, destination.out):
            same[path] = RedactedPicture(path, output, own.regions or (), own.note)
    return same


class Journal:
    """The batches that a run has finished, kept until it ends. `settings` holds all that decides the pixels."""

    def __init__(self, review: Path, settings: object) -> None:
        self.folder, self.settings = review / ".unfinished", settings

    def record(self, batch: Batch, pictures: Sequence[RedactedPicture]) -> None:
        rows = [
            (
                picture.output is not None,
                [
                    _StoredRegion(f.box, f.person, f.score, f.keep, f in picture.near, f.kind, f.origin)
                    for f in (*picture.regions, *picture.near)
                ],
                picture.problem,
            )
            for picture in pictures
        ]
        with atomic(self.folder / str(batch.number), private=True) as draft:
            draft.write_bytes(_RECORD.dump_json((self._stamp(batch), rows)))

    def recall(self, batch: Batch) -> list[RedactedPicture] | None:
        """The batch's pictures, if it was finished under these settings and none of its files has changed since."""
        with suppress(OSError, ValueError):
            stamp, rows = _RECORD.validate_json((self.folder / str(batch.number)).read_bytes())
            if stamp == self._stamp(batch):
                return [
                    RedactedPicture(
                        source, output if written else None, _regions(own), problem, _regions(own, True)
                    )
                    for (source, output), (written, own, problem) in zip(
                        batch.outputs.items(), rows, strict=True
                    )
                ]
        return None

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _stamp(self, batch: Batch) -> str:
        files = file_states([*batch.outputs, *batch.outputs.values()])
        return hashlib.sha256(ascii((self.settings, files)).encode()).hexdigest()


def _regions(stored: Sequence[_StoredRegion], near: bool = False) -> list[Region]:
    return [
        replace(
            new_region(one.kind, one.box),
            person=one.person,
            score=one.score,
            keep=one.keep,
            origin=one.origin,
        )
        for one in stored
        if one.near == near
    ]


def file_states(files: Sequence[Path]) -> list[tuple[str, int, int]]:
    """The name, size and time of change of each file that exists."""
    found = [(file.name, file.stat()) for file in files if file.exists()]
    return [(name, state.st_size, state.st_mtime_ns) for name, state in found]
