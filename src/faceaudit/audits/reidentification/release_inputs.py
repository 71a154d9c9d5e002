"""From a release and what is known beside it to an experiment: with a gallery of names, or with its own originals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification import split
from faceaudit.audits.reidentification.attack import Experiment, Subject
from faceaudit.audits.reidentification.crops import Pictures, as_redacted, crops_for
from faceaudit.audits.reidentification.external_tool import stand_ins, through_command
from faceaudit.audits.reidentification.grouping import MOST_FACES, grouped_by_face, split_originals
from faceaudit.audits.reidentification.inputs import (
    Prepared,
    coverage_of,
    read_gallery,
    tableless,
    with_names,
)
from faceaudit.audits.reidentification.recognised_method import on_detected, recognised_method
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.engine.runtime import Runtime
from faceaudit.inspection.inspection import inspect
from faceaudit.inspection.reviewed import read_review
from faceaudit.options import PathLike
from faceaudit.recognition.recognizer_models import Recognizers
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.frames import Frame
from faceaudit.results.findings import Control
from faceaudit.results.result import Input


@dataclass(frozen=True)
class ReleaseFolders:
    released: Path
    gallery: Path | None
    originals: Path | None
    review: PathLike | None


def prepare_release(
    folders: ReleaseFolders,
    command: list[str] | None,
    source: FaceSource,
    mask: Mask,
    follows_faces: bool,
    recognizers: Recognizers,
    runtime: Runtime,
) -> Prepared:
    """With `follows_faces`, a release that one of our methods made is tested on the detected boxes."""
    known = read_gallery(folders.gallery, source) if folders.gallery else []
    reviewed = read_review(folders.review, folders.released, folders.originals)
    everyone = bool(
        folders.originals and not folders.gallery and (source.detector or source.table or reviewed.table)
    )
    names = {str(face.person) for frame in known for face in frame.named}
    release = inspect(folders.released, folders.originals, source, names, reviewed, everyone)
    inputs = [Input.of("released", folders.released, list(release.items))]
    if folders.originals:
        originals = [item.original for item in release.items.values() if item.original]
        inputs.append(Input.of("originals", folders.originals, originals))
    prepared = Prepared(None, [], inputs, release.controls(), [], release, release.summary(source.detector))
    if folders.gallery:
        return _with_gallery(prepared, folders, known, command, source, mask, follows_faces)
    paired = (
        [frame for frame in with_names(release.frames) if release.items[frame.path].original]
        if everyone
        else []
    )
    if sum(len(frame.named) for frame in paired) > 1:
        return _with_originals(prepared, folders, paired, command, source, mask, recognizers, runtime)
    summary = (
        "Fewer than two faces were found, so nobody tried to name them."
        if everyone
        else "With no gallery, nobody tried to name the people."
    )
    remedy = "Give --gallery DIR" + ("." if everyone else ", or --originals DIR and a detector.")
    control = Control(name="gallery", status="not-run", summary=summary, remedy=remedy)
    return replace(prepared, controls=[*prepared.controls, control], notes=[summary])


def _with_gallery(
    prepared: Prepared,
    folders: ReleaseFolders,
    known: list[Frame],
    command: list[str] | None,
    source: FaceSource,
    mask: Mask,
    follows_faces: bool,
) -> Prepared:
    release, gallery = prepared.release, folders.gallery
    assert release and gallery
    probes = with_names(release.frames)
    notes = tableless({"gallery": gallery}, source)
    clear = release.clear(probes)
    ours = recognised_method(clear, mask) if clear and follows_faces else None
    if ours or (
        source.mode == "centre" and any(frame.others for frame in probes)
    ):  # a track follows its face
        probes = on_detected(probes)
        known = on_detected(known)
        source = replace(source, mode="detect")
    before = [release.original_of(frame) for frame in probes] if clear else None
    people = split.given(with_names(known), probes, gallery, folders.released, before)
    prepared = replace(
        prepared,
        inputs=[
            Input.of("gallery", gallery, list(dict.fromkeys(frame.path for frame in known))),
            *prepared.inputs,
        ],
        controls=[
            *prepared.controls,
            *coverage_of(
                [f for f in release.frames if f.faces or not release.items[f.path].counts.kept], source
            ),
        ],
        notes=notes,
    )
    return _with_experiment(prepared, people, ours, command, source, mask, {})


def _with_originals(
    prepared: Prepared,
    folders: ReleaseFolders,
    frames: list[Frame],
    command: list[str] | None,
    source: FaceSource,
    mask: Mask,
    recognizers: Recognizers,
    runtime: Runtime,
) -> Prepared:
    release = prepared.release
    source = replace(source, mode="detect")
    found = sum(len(frame.named) for frame in frames)
    assert release and prepared.summary
    drawn = np.random.default_rng(runtime.seed).permutation(len(frames))[
        : max(2, len(frames) * MOST_FACES // found)
    ]
    clear = release.clear([frames[index] for index in np.sort(drawn)])
    assert clear
    faces = sum(len(frame.named) for frame in clear.frames)
    summary = f"{faces} of the {found} faces that are large enough were attacked or used to attack."
    controls = [Control(name="faces-found", status="held", summary=summary, figures={"faces": faces})]
    groups: dict[str, str] = {}
    if recognizers.models:
        crop = crops_for(mask, source, [])[-1 if source.detector else 0]
        groups, control = grouped_by_face(clear, crop, next(iter(recognizers.models.values())), runtime)
        controls.append(control)
    people, released = split_originals(clear, release.original_of, groups, folders.released, runtime.seed)
    if len(people.index) < 2:
        summary = "The faces all seem to be one person's, so there is nobody to mistake them for."
        control = Control(
            name="gallery",
            status="not-run",
            summary=summary,
            remedy="Give --gallery DIR, with other people too.",
        )
        return replace(prepared, controls=[*prepared.controls, control], notes=[summary])
    seen = {
        "seen_once": len(people.seen_once),
        "seen_again": len(people.probe_person) - len(people.seen_once),
    }
    prepared = replace(
        prepared, controls=[*prepared.controls, *controls], summary=prepared.summary.model_copy(update=seen)
    )
    return _with_experiment(prepared, people, recognised_method(clear, mask), command, source, mask, released)


def _with_experiment(
    prepared: Prepared,
    people: GalleryProbeSplit,
    ours: tuple[Method, Mask] | None,
    command: list[str] | None,
    source: FaceSource,
    mask: Mask,
    released: Mapping[Frame, Frame],
) -> Prepared:
    """`released` holds the gallery photos whose redacted copies are in the release."""
    assert prepared.release
    notes, controls = list(prepared.notes), list(prepared.controls)
    if ours:  # the test is then the one that --method would make
        method, mask = ours
        galleries = [as_redacted(people.gallery, method, Redactor(mask), 0)]
        notes.append(
            f"The release is what --method {method.text} --region {mask.region} --shape {mask.shape} --margin "
            f"{mask.margin:g} makes of the originals, so the attacker redacts the gallery in that way."
        )
    else:
        imitations = stand_ins(people.gallery, mask)
        galleries = [
            _as_released(one, released)
            for one in imitations[: 1 if len(released) == len(people.gallery) else None]
        ]
    if command:  # the others stay beside the tool, so that the wrong command cannot make the attack weaker
        by_tool, control = through_command(people.gallery, command)
        galleries = [by_tool, *galleries]
        controls = [*controls, control]
    elif not ours and len(released) < len(people.gallery):
        notes.append("Our own methods stood in for the release's tool. --command runs the tool itself.")
    subject = Subject("released", True, Pictures(people.probe_frames), galleries, ours[0] if ours else None)
    experiment = Experiment(people, prepared.release.clear(people.probe_frames), source, mask)
    return replace(prepared, experiment=experiment, subjects=[subject], controls=controls, notes=notes)


def _as_released(imitated: Pictures, released: Mapping[Frame, Frame]) -> Pictures:
    if not released:
        return imitated
    return Pictures(
        imitated.frames,
        lambda frame: released[frame].pixels() if frame in released else imitated.shown(frame),
    )
