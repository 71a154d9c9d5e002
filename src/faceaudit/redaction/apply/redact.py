"""`faceaudit redact`: a redacted copy of a folder tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from faceaudit.data.files import files_below, fingerprint
from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main, on_main, processes, rank
from faceaudit.faces.boxes import CORNERS, FINGERPRINT, NO_FACE, version_of
from faceaudit.options import PathLike, with_option_groups
from faceaudit.redaction.apply.batches import BatchRedactor
from faceaudit.redaction.apply.destination import Destination
from faceaudit.redaction.apply.faces_to_redact import check_sizes, face_source
from faceaudit.redaction.apply.resume import Journal, RedactedPicture, in_batches, settings_digest
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.k_same import DEFAULT_K
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method


@dataclass(frozen=True)
class Redaction:
    pictures: list[RedactedPicture]
    boxes: Path
    sheets: list[Path]
    notes: list[str]

    @property
    def held_back(self) -> list[RedactedPicture]:
        return [picture for picture in self.pictures if picture.output is None]

    @property
    def exit_code(self) -> int:
        return 3 if self.held_back else 0


@with_option_groups
def redact(
    folder: PathLike,
    *,
    out: PathLike,
    method: str = "black-box",
    faces: PathLike = "detect",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.25,
    threshold: float = 0.12,
    review: PathLike | None = None,
    diffusion_model: PathLike | None = None,
    runtime: Runtime,
) -> Redaction:
    """Write every picture under `folder` to `out`, upright, with its faces redacted and no metadata.

    The keywords are the command's options. A picture that is unreadable or has no face found is held back.
    """
    source, chosen = Path(folder), Method.parse(method)
    if chosen.size == 1:
        raise InputError(f"`{method}` would leave the faces as they are. Give a larger size, or none.")
    if chosen.kind.averages:
        if processes() > 1:
            raise InputError(
                "k-same averages over the whole set. Start it without torchrun or accelerate launch."
            )
        chosen = replace(chosen, size=chosen.size or DEFAULT_K)  # never lowered to suit a small set
    redactor = Redactor(Mask(region, shape, margin), diffusion_model, runtime)
    paths = list_pictures(source)
    if not paths:
        raise InputError(f"{source} holds no pictures. Check the path.")
    destination = Destination(source, Path(out), Path(review) if review else None)
    boxes = face_source(faces, runtime.detector, threshold, source)
    fed_back = bool(boxes.table) and destination.boxes.exists() and destination.boxes.samefile(faces)
    batches = in_batches(names := destination.names(paths), destination.review)
    if fed_back:
        check_sizes(boxes, names)
    journal = Journal(destination.review, settings_digest(chosen, redactor, boxes, threshold, paths))
    with on_main(destination.locked(paths, fed_back)):
        gather([])  # the other processes wait until the first has checked the destination
        # Every nth batch, since neighbouring pictures are alike in size.
        mine = batches[rank() :: processes()]
        done, notes = BatchRedactor(destination, journal, boxes, chosen, redactor).run(mine)
        by_source = {picture.source: picture for picture in gather(done)}
        pictures = [by_source[path] for path in paths]
        sheets = [batch.sheet for batch in batches if batch.sheet.exists()]
        if is_main():
            destination.remove(output for path, output in names.items() if not by_source[path].output)
            destination.remove(set(destination.review.glob("sheet-*.jpg")) - set(sheets))
            if withdrawn := destination.withdraw_all_but([p.output for p in pictures if p.output]):
                notes.append(
                    f"{withdrawn} earlier outputs have no original now, and were moved to {destination.withdrawn}."
                )
            if not fed_back:
                header = ("file", *CORNERS, "person", "score", "note", FINGERPRINT)
                write_table(destination.boxes, header, _rows(pictures, source), private=True)
                destination.enter(fingerprint([destination.boxes]))
            journal.discard()
        gather([])
    others = len(files_below(source)) - len(paths)
    notes += [f"{others} files that are not pictures were not copied."] * (others > 0)
    return Redaction(pictures, destination.boxes, sheets, notes)


def _rows(pictures: Sequence[RedactedPicture], source: Path) -> Iterator[Sequence[object]]:
    for picture in pictures:
        name = picture.source.relative_to(source).as_posix()
        version = version_of(picture.source) if picture.source.is_file() else ""
        for face in picture.faces:
            score = "" if face.score is None else f"{face.score:.2f}"
            yield (
                name,
                *(f"{corner:g}" for corner in face.box),
                face.person or "",
                score,
                picture.problem,
                version,
            )
        if not picture.faces:
            yield name, NO_FACE if picture.output else "", "", "", "", "", "", picture.problem, version
