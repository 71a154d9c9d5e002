"""From the folders and options of a test to its subjects, ready to be attacked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from faceaudit.data.pictures import list_pictures, read_shrunken
from faceaudit.errors import InputError, some
from faceaudit.execution.threads import prefetch
from faceaudit.faces.detect import FaceDetector
from faceaudit.faces.frames import Frame
from faceaudit.faces.locate import FaceSource, locate, locate_people
from faceaudit.redaction.audit import controls, split
from faceaudit.redaction.audit.attack import Experiment, Subject
from faceaudit.redaction.audit.crops import Pictures, as_redacted
from faceaudit.redaction.audit.external_tool import stand_ins, through_command
from faceaudit.redaction.audit.recognised_method import on_detected, recognised_method
from faceaudit.redaction.audit.release_checks.inspection import Release, inspect
from faceaudit.redaction.audit.split import GalleryProbeSplit
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.k_same import checked_k
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import COMPARED, Method
from faceaudit.results.findings import Control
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
    read = {role: locate_people(folder, source, f"Reading the {role}") for role, folder in folders.items()}
    inputs += [
        Input.of(role, folders[role], [frame.path for frame in frames]) for role, frames in read.items()
    ]
    coverage = _coverage(read.get("probes", read["gallery"]), source)
    if probes:
        people = split.given(_named(read["gallery"]), _named(read["probes"]), gallery, probes)
    else:
        people = split.held_out(_named(read["gallery"]), gallery, seed)

    @cache
    def subject(method: Method) -> Subject:
        # The attacker cannot know the release's seed, so the gallery's is another.
        sides = enumerate((people.probes, people.gallery))
        shown, known = (as_redacted(frames, method, redactor, 2 * seed + i) for i, frames in sides)
        blanked = subject(Method.parse("black-box")) if method.kind.replaces else None
        return Subject(method.text, method in named, shown, [known], method, blanked)

    experiment = Experiment(people, Pictures(people.probes), source, redactor.mask)
    subjects = list(map(subject, _methods(named, sweep, people, redactor.mask)))
    return Prepared(experiment, subjects, inputs, coverage, _tableless(folders, source))


def prepare_release(
    folder: Path,
    gallery: Path | None,
    originals: Path | None,
    command: list[str] | None,
    source: FaceSource,
    mask: Mask,
    follows_faces: bool,
) -> Prepared:
    """With `follows_faces`, a release that one of our methods made is tested on the detected boxes."""
    known = locate_people(gallery, source, "Reading the gallery") if gallery else []
    release = inspect(
        folder, originals, source, {str(face.person) for frame in known for face in frame.named}
    )
    paths = [frame.path for frame in release.items]
    inputs = [Input.of("released", folder, paths)]
    if originals:
        inputs.append(
            Input.of("originals", originals, [i.original for i in release.items.values() if i.original])
        )
    found = release.controls()
    if not gallery:
        summary = "With no gallery, nobody tried to name the people."
        found.append(Control(name="gallery", status="not-run", summary=summary, remedy="Give --gallery DIR."))
        return Prepared(None, [], inputs, found, [summary], release)
    inputs.insert(0, Input.of("gallery", gallery, [frame.path for frame in known]))
    probes, notes = _named(list(release.items)), _tableless({"gallery": gallery}, source)
    clear = release.clear(probes)
    ours = recognised_method(clear, mask) if clear and follows_faces else None
    before = [
        replace(frame, path=release.items[frame].original or frame.path, kept=None, thumbnail=None)
        for frame in probes
    ]
    if clear and ours:  # the test is then the one that --method would make
        method, mask = ours
        was, original = dict(zip(on_detected(probes), probes, strict=True)), clear.shown
        probes, known, source = list(was), on_detected(known), replace(source, mode="detect")
        clear = Pictures(probes, lambda frame: original(was[frame]))
        notes.append(
            f"The release is what --method {method.text} --region {mask.region} --shape {mask.shape} --margin "
            f"{mask.margin:g} makes of the originals, so the attacker redacts the gallery in that way."
        )
    found += _coverage(list(release.items), source)
    people = split.given(_named(known), probes, gallery, folder, before if originals else None)
    # These stay beside the tool, so that the wrong command cannot make the attack weaker.
    galleries = (
        [as_redacted(people.gallery, ours[0], Redactor(mask), 0)] if ours else stand_ins(people.gallery, mask)
    )
    if command:
        by_tool, control = through_command(people.gallery, command)
        galleries.insert(0, by_tool)
        found.append(control)
    elif not ours:
        notes.append("Our own methods stood in for the release's tool. --command runs the tool itself.")
    experiment = Experiment(people, clear, source, mask)
    return Prepared(
        experiment, [Subject("released", True, Pictures(probes), galleries)], inputs, found, notes, release
    )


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


def _tableless(folders: Mapping[str, Path], source: FaceSource) -> list[str]:
    return [
        f"The table has no boxes for the {role}, so --faces {used} was used there."
        for role, folder in folders.items()
        if (used := source.within(folder).mode) != source.mode
    ]


def _coverage(frames: Sequence[Frame], source: FaceSource) -> list[Control]:
    table = source.table
    if table and len(table.unmatched) > len(table.faces):
        raise InputError(
            f"Most files in {table.path} were not found, such as {some(table.unmatched, 2)}. Check the paths."
        )
    if source.mode in ("detect", "table") or not all(frame.named for frame in frames):
        return [controls.coverage(frames, bool(table and table.names_people))]
    return []


def _named(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.named]


def fitting_source(folders: Sequence[Path], detector: FaceDetector | None, mask: Mask) -> FaceSource:
    """The central box, unless a detector shows on a sample that it misses the faces."""
    central = FaceSource("centre", detector)
    paths = [path for folder in folders for path in list_pictures(folder)] if detector else []
    sample = paths[:: len(paths) // _SAMPLE + 1]
    frames = prefetch(lambda path: locate(path, read_shrunken(path, 640), central), sample)
    faces = [face for frame in frames for face in frame.faces]
    return (
        replace(central, mode="detect")
        if controls.missed_share(faces, mask) > controls.MOST_MISSED / 2
        else central
    )
