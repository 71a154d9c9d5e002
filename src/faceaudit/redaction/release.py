"""`faceaudit redact`: a redacted copy of a folder tree."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from faceaudit.data.files import files_below, fingerprint
from faceaudit.data.output import write_table
from faceaudit.data.pictures import list_pictures
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main, on_main, processes, rank
from faceaudit.options import PathLike, with_option_groups
from faceaudit.redaction.boxes import CORNERS, NO_FACE, Boxes
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.finding import finder_for
from faceaudit.redaction.methods.k_same import DEFAULT_K
from faceaudit.redaction.methods.painting import Studio
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.pages import Journal, RedactedPicture, paginate, states
from faceaudit.redaction.press import Press
from faceaudit.redaction.regions import Cover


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
    if chosen.kind.size == "K":
        if processes() > 1:
            raise InputError(
                "k-same averages over the whole set. Start it without torchrun or accelerate launch."
            )
        chosen = replace(chosen, size=chosen.size or DEFAULT_K)  # never lowered to suit a small set
    studio = Studio(Cover(region, shape, margin), diffusion_model, runtime)
    seed = runtime.seed
    paths = list_pictures(source)
    if not paths:
        raise InputError(f"{source} holds no pictures. Check the path.")
    place = Destination(source, Path(out), Path(review) if review else None)
    finder = finder_for(faces, runtime.detector, threshold, source)
    fed_back = isinstance(finder, Boxes) and place.boxes.exists() and place.boxes.samefile(finder.path)
    pages = paginate(place.names(paths), place.review)
    # k-same paints each face with others' from anywhere in the set.
    whole = states(paths) if chosen.kind.size == "K" else None
    model = studio.inpainter.source.identity() if chosen.name == "generative" else None
    settings = (
        version("faceaudit"),
        chosen,
        studio.cover,
        fingerprint([finder.path]),
        threshold,
        seed,
        model,
    )
    journal = Journal(place.review, hashlib.sha256(ascii((settings, whole)).encode()).hexdigest())
    with on_main(place.locked(paths, fed_back)):
        gather([])  # the other processes wait until the first has checked the destination
        # Every nth page, since neighbouring pictures are alike in size.
        done, notes = Press(place, journal, finder, chosen, studio, seed).run(pages[rank() :: processes()])
        by_source = {picture.source: picture for picture in gather(done)}
        pictures = [by_source[path] for path in paths]
        sheets = [page.sheet for page in pages if page.sheet.exists()]
        if is_main():
            place.remove(
                output
                for page in pages
                for path, output in page.outputs.items()
                if not by_source[path].output
            )
            place.remove(set(place.review.glob("sheet-*.jpg")) - set(sheets))
            if not fed_back:
                header = ("file", *CORNERS, "person", "score", "note")
                write_table(place.boxes, header, _rows(pictures, source), private=True)
                place.enter(fingerprint([place.boxes]))
            journal.discard()
        gather([])
    others = len(files_below(source)) - len(paths)
    notes += [f"{others} files that are not pictures were not copied."] * (others > 0)
    if older := len(list_pictures(place.out)) - sum(picture.output is not None for picture in pictures):
        notes.append(
            f"{older} pictures in {out} are from an earlier run, and have no original now. They were left."
        )
    return Redaction(pictures, place.boxes, sheets, notes)


def _rows(pictures: Sequence[RedactedPicture], source: Path) -> Iterator[Sequence[object]]:
    for picture in pictures:
        name = picture.source.relative_to(source).as_posix()
        for spot in picture.spots:
            score = "" if spot.score is None else f"{spot.score:.2f}"
            yield name, *(f"{corner:g}" for corner in spot.box), spot.person or "", score, picture.problem
        if not picture.spots:
            yield name, NO_FACE if picture.output else "", "", "", "", "", "", picture.problem
