"""`faceaudit redact-test`: can the redacted faces still be named?"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits

from faceaudit.audits.reidentification.attack import Experiment
from faceaudit.audits.reidentification.attackers.surroundings import Backbone
from faceaudit.audits.reidentification.attributes import AttributeAttack, Attributes
from faceaudit.audits.reidentification.bodies import with_bodies
from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.audits.reidentification.detail import BODY, RELEASED, attribute_subject
from faceaudit.audits.reidentification.external_tool import parse_command
from faceaudit.audits.reidentification.inputs import Folders, face_source, read_inputs
from faceaudit.audits.reidentification.plan import AttackPlan, Effort, fitted_recognizers
from faceaudit.audits.reidentification.selection import select
from faceaudit.audits.reidentification.solid_fill import with_proof
from faceaudit.audits.reidentification.subjects import Subjects, method_subjects, release_subject
from faceaudit.audits.reidentification.unattacked import describe_audit, unattacked
from faceaudit.audits.reidentification.withdrawals import START, body_rows, named_rows, write_withdrawals
from faceaudit.data.output_locks import locked_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.recognition.recognizer_models import RecognizerModels
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.detect import FaceDetector, default_detector
from faceaudit.regions.kinds import kinds_to_cover
from faceaudit.regions.pictures import Pictures
from faceaudit.regions.region import PERSON
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Input, Result
from faceaudit.results.verdict import check_gate, judge


@with_option_groups
def redact_test(
    *,
    gallery: PathLike | None = None,
    method: str | Sequence[str] | None = None,
    probes: PathLike | None = None,
    labels: PathLike | None = None,
    faces: PathLike = "auto",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.0,
    sweep: bool = False,
    released: PathLike | None = None,
    originals: PathLike | None = None,
    review: PathLike | None = None,
    cover: str | Sequence[str] | None = None,
    command: str | None = None,
    quick: bool = False,
    thorough: bool = False,
    backbone: PathLike | None = None,
    recognizer: ModelSource | Sequence[ModelSource] | None = None,
    diffusion_model: PathLike | None = None,
    per_photo: PathLike | None = None,
    max_leakage: float | None = None,
    gate: Gate | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Result:
    """Redact probes by each `method`, or take the `released` pictures, and try to name them from the `gallery`.

    Unless `quick`, a named method or a release faces every attacker, which takes minutes. `labels` is a table of
    the gallery's people, whose attributes are then inferred too.
    """
    named = list(dict.fromkeys(map(Method.parse, [method] if isinstance(method, str) else method or ())))
    given = (gallery, probes, released, originals, review)
    folders = Folders(*(None if folder is None else Path(folder) for folder in given))
    _check_choice(folders, command, {"--method": named, "--probes": probes, "--sweep": sweep})
    if quick and thorough:
        raise InputError("--quick leaves out the attackers that --thorough trains longer. Give one of them.")
    kinds = kinds_to_cover(cover) if cover else None
    gate = make_gate(max_leakage, gate)
    if labels and not gallery:
        raise InputError(
            "--labels is about the people in --gallery DIR. Give that; originals in a folder per person serve."
        )
    attributes = Attributes.read(Path(labels)) if labels else None
    gated = [RELEASED] if released else [method.text for method in named]
    gated += [
        attribute_subject(name, one) for one in gated for name in (attributes.values if attributes else ())
    ]
    check_gate(gate, gated, (*VIEWS, BODY), optional=[BODY])
    redactor = Redactor(Mask(region, shape, margin), diffusion_model, runtime)
    words = parse_command(command) if command else None
    detector = FaceDetector(runtime.detector) if runtime.detector else None if quick else default_detector()
    source = face_source(faces, folders, detector, redactor.mask)
    if per_photo and released and Path(per_photo).resolve().is_relative_to(Path(released).resolve()):
        raise InputError(
            f"{per_photo} names people and would be published with {released}. Put it elsewhere."
        )
    tool = words and Path(words[0]).name
    settings = {"methods": [one.text for one in named], "sweep": sweep, "command": tool, "cover": kinds}
    # The attackers share their work among the cores themselves, and idle BLAS threads would spin on those.
    with locked_output(per_photo, START), threadpool_limits(1, "blas"):
        models = RecognizerModels.of(recognizer, options, quick or not (gallery or originals)).batched()
        general = Backbone(backbone, runtime)
        effort = Effort(models, general, runtime, quick, thorough, stops_early=not per_photo)
        drawing = [_diffusion_model(redactor)] if any(one.kind.draws for one in named) else []

        inputs = read_inputs(folders, source, kinds, quick)
        selection = select(inputs, redactor.mask, faces in ("auto", "detect"), models, runtime)
        experiment, subjects = None, Subjects()
        if people := selection.split:
            clear = inputs.release.clear(people.probe_frames) if inputs.release else Pictures(people.probes)
            experiment = Experiment(people, clear, selection.source, selection.mask)
            if inputs.release:
                subjects = release_subject(people, selection, words)
            else:
                subjects = method_subjects(people, named, sweep, redactor, PERSON in (kinds or ()))
        recognizers = fitted_recognizers(experiment, effort) if experiment else {}
        fed = {"preprocessing": {name: str(own.model.preprocessing) for name, own in recognizers.items()}}
        audited = describe_audit(inputs, selection, redactor.mask, effort, settings | fed, drawing)
        result, exposed = unattacked(inputs, selection, subjects, audited, gate), []
        if experiment and attributes:
            attack = AttributeAttack(attributes, experiment, runtime.seed)
            result = attack.added_to(result, subjects.tested, effort.general)
        if not quick:
            result, bodies = with_bodies(
                result, inputs.release, selection, experiment, subjects.tested, effort
            )
            exposed += (
                [body_rows(bodies, [one.name for one in subjects.tested] or [RELEASED])] if bodies else []
            )
        if experiment:
            result, attacked = AttackPlan(subjects.tested, recognizers, effort, gate).run(experiment, result)
            exposed.append(named_rows(experiment, subjects.tested, attacked))
        if inputs.release and not quick:
            result = with_proof(result, inputs.release)
        if per_photo:
            write_withdrawals(Path(per_photo), inputs.release, chain(*exposed))
    return judge(result, gate)


def _diffusion_model(redactor: Redactor) -> Input:
    """With none to be had, this stops the test before any reading."""
    model = redactor.inpainter.source
    digest = None if model.revision else model.identity()
    return Input(role="diffusion-model", name=Path(model.name).name, sha256=digest)


def _check_choice(folders: Folders, command: str | None, testing: dict[str, object]) -> None:
    gallery, originals = folders.gallery, folders.originals or folders.review
    if folders.released is not None:
        if clash := " and ".join(option for option, given in testing.items() if given):
            raise InputError(f"--released audits pictures that are already redacted. Drop {clash}.")
        if command and gallery is None and originals is None:
            raise InputError(
                "--command redacts the attacker's photos. Give --gallery DIR or --originals DIR."
            )
    elif gallery is None:
        raise InputError(
            "Give --gallery DIR, a folder of photos per person, or --released DIR to inspect a release."
        )
    elif originals or command:
        raise InputError(
            "--originals and --command describe a release. Name it with --released DIR, or drop them."
        )
