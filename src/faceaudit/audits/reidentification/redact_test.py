"""`faceaudit redact-test`: can the redacted faces still be named?"""

from collections.abc import Sequence
from pathlib import Path

from threadpoolctl import threadpool_limits

from faceaudit.audits.reidentification.attackers.backbone import Backbone
from faceaudit.audits.reidentification.crops import VIEWS
from faceaudit.audits.reidentification.description import describe_audit
from faceaudit.audits.reidentification.external_tool import parse_command
from faceaudit.audits.reidentification.inputs import fitting_source, prepare_methods
from faceaudit.audits.reidentification.plan import AttackPlan, Effort
from faceaudit.audits.reidentification.release_inputs import ReleaseFolders, prepare_release
from faceaudit.audits.reidentification.withdrawals import START, write_withdrawals
from faceaudit.data.output_locks import locked_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.recognition.recognizer_models import Recognizers
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.regions.faces.detect import FaceDetector, default_detector
from faceaudit.regions.faces.locate import FaceSource
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Result
from faceaudit.results.verdict import check_gate, judge


@with_option_groups
def redact_test(
    *,
    gallery: PathLike | None = None,
    method: str | Sequence[str] | None = None,
    probes: PathLike | None = None,
    faces: PathLike = "auto",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.0,
    sweep: bool = False,
    released: PathLike | None = None,
    originals: PathLike | None = None,
    review: PathLike | None = None,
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

    Unless `quick`, a named method or a release faces every attacker, which takes minutes.
    """
    named = list(dict.fromkeys(map(Method.parse, [method] if isinstance(method, str) else method or ())))
    _check_choice(
        released,
        gallery,
        originals or review,
        command,
        {"--method": named, "--probes": probes, "--sweep": sweep},
    )
    if quick and thorough:
        raise InputError("--quick leaves out the attackers that --thorough trains longer. Give one of them.")
    gate = make_gate(max_leakage, gate)
    check_gate(gate, ["released"] if released else [method.text for method in named], VIEWS)
    redactor = Redactor(Mask(region, shape, margin), diffusion_model, runtime)
    words = parse_command(command) if command else None
    known, shown, release, before = (
        Path(p) if p is not None else None for p in (gallery, probes, released, originals)
    )
    detector = FaceDetector(runtime.detector) if runtime.detector else None if quick else default_detector()
    if faces != "auto":
        source = FaceSource.of(faces, detector, [folder for folder in (known, shown, release) if folder])
    elif detector and not known:
        source = FaceSource("detect", detector)
    else:
        source = fitting_source(
            [folder for folder in (known, shown, before) if folder], detector, redactor.mask
        )
    if per_photo and release and Path(per_photo).resolve().is_relative_to(release.resolve()):
        raise InputError(f"{per_photo} names people and would be published with {release}. Put it elsewhere.")
    # The attackers share their work among the cores themselves, and idle BLAS threads would spin on those.
    with locked_output(per_photo, START), threadpool_limits(1, "blas"):
        recognizers = Recognizers.of(recognizer, options, quick or not (known or before)).batched()
        general = Backbone(backbone, runtime)
        if release:
            folders = ReleaseFolders(release, known, before, review)
            follows = faces in ("auto", "detect")
            prepared = prepare_release(folders, words, source, redactor.mask, follows, recognizers, runtime)
        else:
            prepared = prepare_methods(named, sweep, Path(gallery or ""), shown, source, redactor)
        effort = Effort(recognizers, general, runtime, quick, thorough, stops_early=not per_photo)
        plan = AttackPlan(prepared, effort, gate)
        settings = {
            "methods": [method.text for method in named],
            "sweep": sweep,
            "command": words and Path(words[0]).name,
            "preprocessing": {name: str(engine.model.preprocessing) for name, engine in plan.engines.items()},
        }
        result, attacked = plan.run(describe_audit(prepared, source, redactor.mask, effort, settings))
        if per_photo:
            write_withdrawals(Path(per_photo), prepared, attacked)
    return judge(result, gate)


def _check_choice(
    released: object, gallery: object, originals: object, command: object, testing: dict[str, object]
) -> None:
    if released is not None:
        if clash := [option for option, given in testing.items() if given]:
            raise InputError(
                f"--released audits pictures that are already redacted. Drop {' and '.join(clash)}."
            )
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
