"""From the folders and options of a test of methods to its subjects, ready to be attacked."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification import controls, split
from faceaudit.audits.reidentification.attack import Experiment, Subject
from faceaudit.audits.reidentification.crops import Pictures, as_redacted
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.data.people import owners_in
from faceaudit.data.pictures import is_video, list_pictures, read_shrunken, require_video
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import cores, prefetch
from faceaudit.inspection.release import Release
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.k_same import checked_k
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import COMPARED, Method
from faceaudit.regions.faces.detect import FaceDetector
from faceaudit.regions.faces.locate import FaceSource, locate, locate_people
from faceaudit.regions.frames import Frame
from faceaudit.results.findings import Control, ReleaseSummary
from faceaudit.results.result import Input

_SAMPLE = 200


@dataclass(frozen=True)
class Prepared:
    """With no gallery, there is no experiment and no subject."""

    experiment: Experiment | None
    subjects: list[Subject]
    inputs: list[Input]
    controls: list[Control]
    notes: list[str]
    release: Release | None = None
    summary: ReleaseSummary | None = None


def prepare_methods(
    named: Sequence[Method],
    sweep: bool,
    gallery: Path,
    probes: Path | None,
    source: FaceSource,
    redactor: Redactor,
) -> Prepared:
    inputs, seed = [], redactor.runtime.seed
    if any(method.kind.draws for method in named):
        model = redactor.inpainter.source  # with no model, this stops the test before any reading
        digest = None if model.revision else model.identity()
        inputs.append(Input(role="diffusion-model", name=Path(model.name).name, sha256=digest))
    folders = {"gallery": gallery} | ({"probes": probes} if probes else {})
    read = {"gallery": read_gallery(gallery, source)}
    read |= {"probes": locate_people(probes, source, "Reading the probes")} if probes else {}
    inputs += [
        Input.of(role, folders[role], list(dict.fromkeys(frame.path for frame in frames)))
        for role, frames in read.items()
    ]
    if not probes and any(frame.seconds is not None for frame in read["gallery"]):
        raise InputError(
            f"Frames held out from a video in {gallery} would be too like the rest. Give --probes DIR."
        )
    coverage = coverage_of(read.get("probes", read["gallery"]), source)
    if probes:
        people = split.given(with_names(read["gallery"]), with_names(read["probes"]), gallery, probes)
    else:
        people = split.held_out(with_names(read["gallery"]), gallery, seed)

    @cache
    def subject(method: Method) -> Subject:
        # The attacker cannot know the release's seed, so the gallery's is another.
        sides = enumerate((people.probes, people.gallery))
        shown, known = (as_redacted(frames, method, redactor, 2 * seed + i) for i, frames in sides)
        blanked = subject(Method.parse("black-box")) if method.kind.replaces else None
        return Subject(method.text, method in named, shown, [known], method, blanked)

    experiment = Experiment(people, Pictures(people.probes), source, redactor.mask)
    subjects = list(map(subject, _methods(named, sweep, people, redactor.mask)))
    return Prepared(experiment, subjects, inputs, coverage, tableless(folders, source))


def read_gallery(folder: Path, source: FaceSource) -> list[Frame]:
    frames = locate_people(folder, source, "Reading the gallery")
    if filmed := {path: person for path, person in owners_in(folder).items() if is_video(path)}:
        require_video()
        from faceaudit.regions.track_frames import gallery_frames

        frames += [
            frame
            for path, person in filmed.items()
            for frame in gallery_frames(path, person, source.detector)
        ]
    return frames


def _methods(named: Sequence[Method], sweep: bool, people: GalleryProbeSplit, mask: Mask) -> list[Method]:
    count = len(set(people.probe_person.tolist()))
    methods = list(named) or [m for m in map(Method.parse, COMPARED) if count > 1 or not m.kind.averages]
    for method in methods:
        if method.kind.averages:
            checked_k(method.size, count)
    if sweep:
        boxes = [(mask.box(face.box), frame.scale) for frame in people.probes for face in frame.named]
        width = float(np.median([(box[2] - box[0]) / scale for box, scale in boxes]))
        methods += [step for method in methods for step in method.sweep(width, count)]
    return list(dict.fromkeys(methods))


def tableless(folders: Mapping[str, Path], source: FaceSource) -> list[str]:
    return [
        f"The table has no boxes for the {role}, so --faces {used} was used there."
        for role, folder in folders.items()
        if (used := source.within(folder).mode) != source.mode
    ]


def coverage_of(frames: Sequence[Frame], source: FaceSource) -> list[Control]:
    table = source.table
    if table and len(table.unmatched) > len(table.faces):
        raise InputError(
            f"Most files in {table.path} were not found, such as {some(table.unmatched, 2)}. Check the paths."
        )
    if source.mode in ("detect", "table") or not all(frame.named for frame in frames):
        return [controls.coverage(frames, bool(table and table.names_people))]
    return []


def with_names(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.named]


def fitting_source(folders: Sequence[Path], detector: FaceDetector | None, mask: Mask) -> FaceSource:
    """The central box, unless a detector shows on a sample that it misses the faces."""
    central = FaceSource("centre", detector)
    paths = [path for folder in folders for path in list_pictures(folder)] if detector else []
    sample = paths[:: len(paths) // _SAMPLE + 1]
    missed = seen = 0
    with closing(
        prefetch(lambda path: locate(path, read_shrunken(path, 640), central), sample, cores())
    ) as frames:
        for done, frame in enumerate(frames, start=1):
            missed += bool(controls.missed_share(frame.faces, mask))
            seen += any(face.detected for face in frame.faces)
            if missed > controls.MOST_MISSED / 2 * (seen + len(sample) - done):  # whatever the rest show
                return replace(central, mode="detect")
    return central
