"""The second step: whose faces are attacked, and with whose photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from faceaudit.audits.reidentification import controls, split
from faceaudit.audits.reidentification.crops import crops_for
from faceaudit.audits.reidentification.grouping import MOST_FACES, grouped_by_face, split_originals
from faceaudit.audits.reidentification.inputs import Inputs
from faceaudit.audits.reidentification.recognised_method import on_detected, recognised_method
from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError, some
from faceaudit.inspection.release import Release
from faceaudit.recognition.recognizer_models import RecognizerModels
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.regions.frames import Frame
from faceaudit.results.findings import Control

_OR_FILL = "Or redact with --method black-box, which the originals can prove."


@dataclass(frozen=True)
class Selection:
    """With no `split`, nobody can be attacked, and a control says why."""

    split: GalleryProbeSplit | None
    source: FaceSource
    mask: Mask
    controls: list[Control]
    made_by: Method | None = None  # ours, if it would make this very release with that mask
    released: Mapping[Frame, Frame] = field(default_factory=dict)  # gallery photos that are in the release
    groups: Mapping[str, str] = field(default_factory=dict)  # the person whom a recogniser took each face for


def select(
    inputs: Inputs, mask: Mask, follows_faces: bool, recognizers: RecognizerModels, runtime: Runtime
) -> Selection:
    """With `follows_faces`, a release that one of our methods made is tested on the detected boxes."""
    if inputs.release is None:
        return _of_probes(inputs, mask, runtime.seed)
    if inputs.folders.gallery:
        return _by_gallery(inputs, inputs.release, mask, follows_faces)
    if inputs.gallery_from_originals:
        return _by_originals(inputs, inputs.release, mask, recognizers, runtime)
    remedy = "Give --gallery DIR, or --originals DIR and a detector."
    return _nobody(inputs, mask, "With no gallery, nobody tried to name the people.", remedy)


def _of_probes(inputs: Inputs, mask: Mask, seed: int) -> Selection:
    folders, known = inputs.folders, _with_names(inputs.gallery)
    assert folders.gallery
    if not folders.probes and any(frame.seconds is not None for frame in known):
        raise InputError(
            f"Frames held out from a video in {folders.gallery} would be too like the rest. Give --probes DIR."
        )
    coverage = _coverage_of(inputs.probes or inputs.gallery, inputs.source)
    if folders.probes:
        people = split.given(known, _with_names(inputs.probes or ()), folders.gallery, folders.probes)
    else:
        people = split.held_out(known, folders.gallery, seed)
    return Selection(people, inputs.source, mask, coverage)


def _by_gallery(inputs: Inputs, release: Release, mask: Mask, follows_faces: bool) -> Selection:
    folders, source = inputs.folders, inputs.source
    assert folders.gallery and folders.released
    known, probes = _with_names(inputs.gallery), _with_names(release.frames)
    clear = release.clear(probes)
    ours = recognised_method(clear, mask) if clear and follows_faces else None
    tracked = source.mode == "centre" and any(frame.others for frame in probes)  # a track follows its face
    if ours or tracked:
        known, probes, source = on_detected(known), on_detected(probes), replace(source, mode="detect")
    before = [release.original_of(frame) for frame in probes] if clear else None
    people = split.given(known, probes, folders.gallery, folders.released, before)
    hidden = [frame for frame in release.frames if frame.faces or not release.items[frame.path].counts.kept]
    method, mask = ours or (None, mask)
    return Selection(people, source, mask, _coverage_of(hidden, source), method)


def _by_originals(
    inputs: Inputs, release: Release, mask: Mask, recognizers: RecognizerModels, runtime: Runtime
) -> Selection:
    frames = [frame for frame in _with_names(release.frames) if release.items[frame.path].original]
    if (found := sum(len(frame.named) for frame in frames)) < 2:
        summary = "Fewer than two faces were found, so nobody tried to name them."
        return _nobody(inputs, mask, summary, f"Give --gallery DIR. {_OR_FILL}")
    source = replace(inputs.source, mode="detect")
    order = np.random.default_rng(runtime.seed).permutation(len(frames)).tolist()
    sample = order[: max(2, len(frames) * MOST_FACES // found)]
    clear = release.clear([frames[index] for index in sorted(sample)])
    folder = inputs.folders.released
    assert clear and folder
    faces = sum(len(frame.named) for frame in clear.frames)
    summary = f"{faces} of the {found} faces that are large enough were attacked or used to attack."
    evidence = [Control(name="faces-found", status="held", summary=summary, figures={"faces": faces})]
    groups: dict[str, str] = {}
    if recognizers.models:
        crop = crops_for(mask, source, [])[-1 if source.detector else 0]
        groups, control = grouped_by_face(clear, crop, next(iter(recognizers.models.values())), runtime)
        evidence.append(control)
    people, released = split_originals(clear, release.original_of, groups, folder, runtime.seed)
    if len(people.index) < 2:
        summary = "The faces all seem to be one person's, so there is nobody to mistake them for."
        alone = _nobody(inputs, mask, summary, f"Give --gallery DIR, with other people too. {_OR_FILL}")
        return replace(alone, controls=[*alone.controls, *evidence[1:]], groups=groups)
    method, mask = recognised_method(clear, mask) or (None, mask)
    return Selection(people, source, mask, evidence, method, released, groups)


def _nobody(inputs: Inputs, mask: Mask, summary: str, remedy: str) -> Selection:
    control = Control(name="gallery", status="not-run", summary=summary, remedy=remedy)
    return Selection(None, inputs.source, mask, [control])


def _with_names(frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if frame.named]


def _coverage_of(frames: Sequence[Frame], source: FaceSource) -> list[Control]:
    table = source.table
    if table and len(table.unmatched) > len(table.regions):
        raise InputError(
            f"Most files in {table.path} were not found, such as {some(table.unmatched, 2)}. Check the paths."
        )
    if source.mode in ("detect", "table") or not all(frame.named for frame in frames):
        return [controls.coverage(frames, bool(table and table.names_people))]
    return []
