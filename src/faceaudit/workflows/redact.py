"""`faceaudit redact`: a redacted copy of a folder tree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.data.files import files_below
from faceaudit.data.pictures import is_video, list_pictures, list_videos, require_video
from faceaudit.datasets.dataset import Dataset
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import gather, is_main, on_main, processes, rank
from faceaudit.models.options import ModelOptions
from faceaudit.options import PathLike, with_option_groups
from faceaudit.redaction.annotations import carry
from faceaudit.redaction.batches import BatchRedactor
from faceaudit.redaction.corrections import Corrections
from faceaudit.redaction.destination import Destination
from faceaudit.redaction.last_run import LastRun, digest, folder_state
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.k_same import DEFAULT_K
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions_to_cover import RegionFinder, check_sizes
from faceaudit.redaction.resume import Journal, RedactedPicture, in_batches, settings_digest, unchanged
from faceaudit.redaction.review_files import write_review
from faceaudit.redaction.seals import Sealer
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.kinds import kinds_to_cover
from faceaudit.regions.region import FACE

if TYPE_CHECKING:
    from faceaudit.redaction.consent import Consent


@dataclass(frozen=True)
class Redaction:
    pictures: list[RedactedPicture]
    boxes: Path
    notes: list[str]
    left_out: list[str]  # why some annotations were not carried over

    @property
    def held_back(self) -> list[RedactedPicture]:
        return [picture for picture in self.pictures if picture.output is None]

    @property
    def exit_code(self) -> int:
        return 3 if self.held_back or self.left_out else 0


@with_option_groups
def redact(
    folder: PathLike,
    *,
    out: PathLike,
    method: str = "black-box",
    cover: str | Sequence[str] = "faces,text",
    faces: PathLike = "detect",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.25,
    threshold: float = 0.12,
    review: PathLike | None = None,
    rename: bool = False,
    keep_people: PathLike | None = None,
    recognizer: PathLike | None = None,
    keep_audio: bool = False,
    seal: PathLike | None = None,
    diffusion_model: PathLike | None = None,
    runtime: Runtime,
) -> Redaction:
    """Write every picture and video under `folder` to `out`, redacted, with its annotations and no metadata.

    A file that is unreadable, or shows a person whose face was not found, is held back. `faces` is a table of boxes to
    add, or a corrected copy of the review folder's own. `seal` is an age public key, or a file of them.
    """
    arguments = locals()
    source = Path(folder)
    chosen = _checked(method)
    kinds = kinds_to_cover(cover)
    dataset = Dataset.read(source, list_pictures(source))
    paths = [*dataset.photos, *list_videos(source)]
    redactor = Redactor(Mask(region, shape, margin), diffusion_model, runtime)
    if not paths:
        raise InputError(f"{source} holds no pictures or videos. Check the path.")
    if videos := list(filter(is_video, paths)):
        _check_video_method(chosen)
    destination = Destination(source, Path(out), review)
    sealer = Sealer.of(seal, destination)
    keys = "".join(sealer.keys) if sealer else ""
    source_state = folder_state(source)
    finder = RegionFinder.of(faces, kinds, runtime.detector, threshold, destination, paths, redactor.mask)
    finder = replace(finder, annotated=dataset.to_cover())
    corrections = finder.corrections
    if keep_people:
        finder = replace(finder, consent=_consent(Path(keep_people), recognizer, paths, runtime))
    journal = Journal(destination.review, settings_digest(chosen, redactor, finder, paths) + keys)
    run = LastRun.of(redact, arguments, destination.review)
    # Detectors are loaded only if a file is to be searched.
    painting = settings_digest(
        chosen, redactor, replace(finder, corrections=Corrections(), detectors={}), paths
    )
    run = replace(run, settings=digest((painting + keys, run)), source_state=source_state)
    with on_main(destination.locked(paths, corrections.fed_back)):
        if rename and is_main():
            destination.private.make_key()
        if sealer and is_main():
            sealer.keep_keys()
        gather([])  # the other processes wait until the first has checked the destination
        names = destination.names(paths, dataset.is_annotated)
        destination.claim(names)
        check_sizes(corrections, names, destination.boxes)
        same = {} if chosen.kind.averages else unchanged(names, finder, destination, run.settings)
        same = {path: own for path, own in same.items() if not sealer or sealer.place(names[path]).exists()}
        names = {path: name for path, name in names.items() if path not in same}
        batches = in_batches({path: name for path, name in names.items() if not is_video(path)})
        mine = batches[rank() :: processes()]  # every nth, since neighbouring pictures are alike in size
        redacting = BatchRedactor(
            destination, journal, finder, chosen, redactor, sealer, dataset.is_annotated
        )
        done, said = redacting.run(mine)
        by_source = same | {picture.source: picture for picture in gather(done)}
        if videos:
            from faceaudit.redaction.video.redact_video import VideoRedactor

            due = {path: name for path, name in names.items() if is_video(path)}
            done = VideoRedactor(destination, journal, finder, chosen, redactor, keep_audio, sealer).run(due)
            by_source |= {video.source: video for video in gather(done)}
        pictures = [by_source[path] for path in paths]
        left_out: list[str] = []
        if is_main():
            outputs = {picture.source: picture.output for picture in pictures if picture.output}
            carried, left_out, remarks = carry(dataset, outputs, destination)
            said += remarks
            destination.withdraw_all_but([*outputs.values(), *carried])
            write_review(destination, pictures, finder, chosen, run)
            journal.discard()
        withdrawn, left_out = gather(destination.withdrawn.taken), gather(left_out)
    notes = [*corrections.notes, *said]
    if withdrawn:
        notes.append(
            f"{len(withdrawn)} earlier files have no original now, or one that is renamed, changed or held back. "
            f"They may be its last copy, and were moved to {destination.withdrawn.folder}."
        )
    if unsearched := sum(finder.is_unsearched(picture.source) for picture in pictures if picture.output):
        notes.append(
            f"No detector searched {unsearched} files, so every face that the table lacks is visible."
        )
    if finder.people.obstacle:
        notes.append(
            "Without the model of people, all that may be a face was covered, and files with no face were held back. "
            + finder.people.obstacle
        )
    if FACE not in kinds:
        notes.append("Faces were not covered, since --cover leaves them out.")
    if others := len(files_below(source)) - len(paths) - len(dataset.masks) - len(dataset.annotations):
        notes.append(f"{others} files that are not pictures, videos or annotations were not copied.")
    if destination.private.key.exists():
        notes.append(
            f"The files bear code names, here and in later runs. {destination.private.names} maps them."
        )
    if sealer:
        notes.append(
            f"The covered pixels are sealed in {destination.private.seals}, here and in later runs. "
            "`faceaudit restore` opens them with the private key."
        )
    return Redaction(pictures, destination.boxes, notes, left_out)


def _checked(text: str) -> Method:
    method = Method.parse(text)
    if method.size == 1:
        raise InputError(f"`{text}` would leave the faces as they are. Give a larger size, or none.")
    if method.kind.averages and processes() > 1:
        raise InputError(
            "k-same averages over the whole set. Start it without torchrun or accelerate launch."
        )
    # Its k is never lowered to suit a small set.
    return replace(method, size=method.size or DEFAULT_K) if method.kind.averages else method


def _check_video_method(method: Method) -> None:
    if not method.kind.on_track:
        raise InputError(
            f"{method.name} cannot redact a video: its averages are of people, and tracks do not say who is who. Use "
            "k-same-net, generative, black-box, blur or pixelate, or move the videos to another folder."
        )
    require_video()


def _consent(folder: Path, recognizer: PathLike | None, paths: Sequence[Path], runtime: Runtime) -> Consent:
    from faceaudit.recognition.recognizer_models import RecognizerModels
    from faceaudit.redaction.consent import read_consent

    found = RecognizerModels.of(recognizer, ModelOptions(), quick=False)
    if not found.models:
        raise InputError(f"--keep-people needs a face recogniser. {found.obstacle}")
    pictures = [path for path in paths if not is_video(path)]
    if str(runtime.detector) == "none":
        raise InputError("--keep-people needs a detector. Leave out --detector none.")
    return read_consent(
        folder, next(iter(found.models.values())), FaceDetector(runtime.detector), pictures, runtime
    )
