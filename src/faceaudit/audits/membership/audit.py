"""`membership`: whether a person can be found in a model from fresh photos, and whether a photo was trained on."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.audits.membership import controls
from faceaudit.audits.membership.attacks import Experiment
from faceaudit.audits.membership.detail import PERSON, PHOTO
from faceaudit.audits.membership.features import Answers, as_seen
from faceaudit.audits.membership.groups import known_groups
from faceaudit.audits.membership.photos import FRESH, STRANGER, Photos, choose_photos, read_folders
from faceaudit.audits.membership.target import Prepared, prepare
from faceaudit.data.pictures import Change
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.results.access import choose_views, read_access
from faceaudit.results.findings import Control, Finding
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import check_gate, judge
from faceaudit.targets.local import LocalTarget
from faceaudit.targets.other_outputs import other_outputs
from faceaudit.targets.outputs import as_logits, restriction
from faceaudit.targets.prepare import Deployment
from faceaudit.targets.target import Target

_CUT = 0.075  # from each side


def _closer(pixels: np.ndarray) -> np.ndarray:
    top, left = (round(_CUT * side) for side in pixels.shape[:2])
    return pixels[top : len(pixels) - top, left : pixels.shape[1] - left].copy()


_CHANGES: list[Change] = [lambda pixels: pixels[:, ::-1].copy(), _closer]


@with_option_groups
def membership(
    model: ModelSource | None = None,
    members: PathLike | None = None,
    strangers: PathLike | None = None,
    *,
    trained_on: PathLike | None = None,
    labels: PathLike | None = None,
    verify: PathLike | None = None,
    max_leakage: float | None = None,
    gate: Gate | None = None,
    access: str = "logits",
    enrolled: PathLike | None = None,
    head: PathLike | None = None,
    outputs: PathLike | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Result:
    """Try to tell a model's people from strangers, and judge the outcome.

    `model` is anything that `infer` takes, and `faceaudit membership --help` describes the other arguments. Unusable
    input raises `InputError`.
    """
    given = Deployment(model, *(Path(path) if path else None for path in (outputs, enrolled, head, verify)))
    if not (members and strangers):
        raise InputError(
            "Give --members, fresh photos of people in the model, and --strangers, photos of others."
        )
    held_to, level = make_gate(max_leakage, gate), read_access(access)
    if level.name == "weights":
        raise InputError("`membership` has no attack on the weights. Give --access logits or embedding.")
    paths = [Path(folder) for folder in (members, strangers, trained_on) if folder]
    folders = read_folders(paths[0], paths[1], paths[2] if trained_on else None, given.enrolled)
    groups = known_groups(folders, Path(labels) if labels else None)
    subjects = [PERSON, *([PHOTO] if trained_on else [])]
    check_gate(held_to, subjects, [level.name, "embedding"], has_baseline=True)
    prepared = prepare(given, folders, paths, level, options, runtime)
    target = prepared.target
    photos = choose_photos(folders.people, target.classes, runtime.seed)
    asked = _ask(target, photos)
    gated, views = "embedding", ["embedding"]
    if prepared.has_people:
        gated, views = choose_views(level, restriction(target.scores_of(asked[0]))[0], bool(target.enrolment))
    pooled = photos.shared_count()
    trials = [(PERSON, photos.of_people(count)) for count in sorted({1, pooled})]
    trials += [(PHOTO, photos.of_training())] if trained_on else []
    experiment = Experiment(trials, prepared.own, groups, len(asked), gated, runtime.seed)
    findings = [one for view in views for one in experiment.findings(_answers(target, asked, view), view)]
    on_others, about_others = _other_outputs(target, photos, experiment, views[0])
    findings += on_others
    checks = [*_controls(prepared, photos, asked[0], experiment, findings), *about_others]
    notes = [*target.notes, *folders.notes]
    if gated != level.name:
        notes.append(f"The outputs are audited at {gated} access, which is all that they give.")
    inputs = [one for one in target.inputs if prepared.has_people or one.role != "enrolled"] + folders.inputs
    inputs += [target.verification.input] if verify and target.verification else []
    inputs += [Input.of("labels", Path(labels))] if labels else []
    settings = target.describe() | {"classes": target.classes if prepared.has_people else None}
    protocol: dict[str, JsonValue] = {"access": gated, "photos": pooled, "queries": len(asked)}
    target.finish()
    audited = Audited(inputs=inputs, settings=settings, protocol=protocol, seed=runtime.seed)
    return judge(
        Result(kind="membership", findings=findings, controls=checks, notes=notes, audited=audited), held_to
    )


def _ask(target: Target, photos: Photos) -> list[np.ndarray]:
    """The outputs for each photo as it is and, if the target can be asked, mirrored and closer."""
    again = [change for change in _CHANGES if target.can_be_asked]
    rows = (
        dict(zip(target.verification.photos, target.verified_outputs, strict=True))
        if target.verification
        else {}
    )
    new = [photo for photo in photos.files if photo not in rows]
    rows |= zip(new, target.outputs(new, "Querying"), strict=True)
    first = np.stack([rows[photo] for photo in photos.files])
    return [first, *(target.outputs(photos.files, "Querying again", change) for change in again)]


def _answers(target: Target, asked: list[np.ndarray], view: str) -> Answers:
    access = read_access(view)

    def seen(outputs: np.ndarray) -> np.ndarray:
        accepted = None if access.threshold is None else target.matches_of(outputs).scores >= access.threshold
        return as_seen(as_logits(target.scores_of(outputs.copy())), access, accepted)

    return Answers.of(asked if view == "embedding" else map(seen, asked))


def _other_outputs(
    target: Target, photos: Photos, experiment: Experiment, widest: str
) -> tuple[list[Finding], list[Control]]:
    sides = [photos.of(FRESH), photos.of(STRANGER)]
    if not isinstance(target, LocalTarget) or not (others := other_outputs(target, [sides])):
        return [], []
    view = widest if read_access(experiment.gated).classes else experiment.gated
    findings: list[Finding] = []
    for name in others.rows:
        other = replace(target, engine=target.engine.of_output(name), verification=None)
        findings += experiment.findings(Answers.of(map(as_logits, _ask(other, photos))), view, name)
        other.finish()
    return findings, [controls.other_outputs(others)]


def _controls(
    prepared: Prepared, photos: Photos, outputs: np.ndarray, experiment: Experiment, findings: list[Finding]
) -> Iterator[Control]:
    target, fresh, gated = prepared.target, photos.rows(FRESH), experiment.gated
    if prepared.has_people:
        named = target.scores_of(outputs[fresh]).argmax(axis=1)
        yield controls.members(
            None if prepared.own is None else np.mean(named == prepared.own[photos.person[fresh]])
        )
    yield from (one.model_copy(update={"subject": None}) for one in target.controls({PERSON: photos.files}))
    yield controls.strangers(target, outputs[photos.rows(STRANGER)])
    if target.may_fall_back:
        yield controls.replies(outputs, photos.person)
    pixels = target.pixel_features(photos.files)
    for subject in dict(experiment.trials):
        trials = [one for name, one in experiment.trials if name == subject]
        yield controls.blind(subject, pixels, trials, experiment.seed)
        own = [finding for finding in findings if finding.subject == subject]
        yield controls.queries(subject, gated, own)
        if subject == PERSON:
            yield controls.photos(gated, own, not prepared.has_people)
