"""`faceaudit redact-test`: can the redacted faces still be named?"""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from faceaudit.data.files import files_below
from faceaudit.data.output_locks import locked_output
from faceaudit.engine.inference import Engine
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.faces.locate import FaceSource
from faceaudit.models.loading import load_model
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.redaction.audit import notes
from faceaudit.redaction.audit.attack import Attacked, Subject, attack_all, escalate_all
from faceaudit.redaction.audit.attackers.network import usable_backbone
from faceaudit.redaction.audit.attackers.table import QUICK, fine_tuning, recognizing
from faceaudit.redaction.audit.crops import VIEWS
from faceaudit.redaction.audit.external_tool import parse_command
from faceaudit.redaction.audit.findings import with_attacks, with_context
from faceaudit.redaction.audit.inputs import Prepared, prepare_methods, prepare_release
from faceaudit.redaction.audit.withdrawals import COLUMNS, write_withdrawals
from faceaudit.redaction.masks import Mask
from faceaudit.redaction.methods.redactor import Redactor
from faceaudit.redaction.methods.table import Method
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import check_gate, judge


@with_option_groups
def redact_test(
    *,
    gallery: PathLike | None = None,
    method: str | Sequence[str] | None = None,
    probes: PathLike | None = None,
    faces: PathLike = "centre",
    region: str = "face",
    shape: str = "rectangle",
    margin: float = 0.0,
    sweep: bool = False,
    released: PathLike | None = None,
    originals: PathLike | None = None,
    command: str | None = None,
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

    The keywords are the command's options. With a limit, a result that would pass first faces the `thorough`
    attacker, which takes minutes.
    """
    named = list(dict.fromkeys(map(Method.parse, [method] if isinstance(method, str) else method or ())))
    _check_choice(
        released, gallery, originals, command, {"--method": named, "--probes": probes, "--sweep": sweep}
    )
    gate = make_gate(max_leakage, gate)
    check_gate(gate, ["released"] if released else [method.text for method in named], VIEWS)
    redactor = Redactor(Mask(region, shape, margin), diffusion_model, runtime)
    words = parse_command(command) if command else None
    known, shown, release, before = (
        Path(p) if p is not None else None for p in (gallery, probes, released, originals)
    )
    source = FaceSource.of(faces, runtime.detector, [folder for folder in (known, shown, release) if folder])
    if per_photo and release and Path(per_photo).resolve().is_relative_to(release.resolve()):
        raise InputError(f"{per_photo} names people and would be published with {release}. Put it elsewhere.")
    # The attackers share their work among the cores themselves, and idle BLAS threads would spin on those.
    with locked_output(per_photo, ",".join(COLUMNS) + "\n"), threadpool_limits(1, "blas"):
        start = usable_backbone(backbone) if thorough else None
        engines = _recognizers(recognizer, options, runtime)
        attackers = QUICK + [one for name, engine in engines.items() for one in recognizing(name, engine)]
        if release:
            prepared = prepare_release(release, known, before, words, source, redactor.mask, attackers)
        else:
            prepared = prepare_methods(named, sweep, Path(gallery or ""), shown, source, redactor, attackers)
        files = (("detector", source.detector), ("faces", source.table))
        inputs = [*prepared.inputs, *(Input.of(role, given.path) for role, given in files if given)]
        inputs += [
            engine.model.input.model_copy(update={"role": "recognizer"}) for engine in engines.values()
        ]
        if backbone and Path(backbone).exists():
            weights = files_below(Path(backbone)) if Path(backbone).is_dir() else None
            inputs.append(Input.of("backbone", Path(backbone), weights))
        settings: dict[str, Any] = {
            "methods": [method.text for method in named],
            "sweep": sweep,
            "command": words and Path(words[0]).name,
            "backbone": Path(backbone).name if backbone else None,
            "preprocessing": {name: str(engine.model.preprocessing) for name, engine in engines.items()},
        }
        protocol: dict[str, Any] = {"faces": source.mode, **asdict(redactor.mask), "thorough": thorough}
        protocol |= {"detector": source.detector is not None, "recognizers": sorted(engines)}
        audited = Audited(inputs=inputs, settings=settings, protocol=protocol, seed=runtime.seed)
        result, attacked = _attacked(prepared, audited, gate, start, backbone, runtime)
        if per_photo:
            write_withdrawals(Path(per_photo), prepared, attacked)
    return judge(result, gate)


def _attacked(
    prepared: Prepared,
    audited: Audited,
    gate: Gate,
    start: str | None,
    backbone: PathLike | None,
    runtime: Runtime,
) -> tuple[Result, dict[Subject, Attacked]]:
    """The first pass, and then the network `start`: if there is one, or if that pass would let the gate pass."""
    exposures = prepared.release.exposures() if prepared.release else []
    result = Result(
        kind="redact-test",
        findings=[],
        controls=prepared.controls,
        exposures=exposures,
        notes=prepared.notes,
        audited=audited,
    )
    if (experiment := prepared.experiment) is None:
        return result, {}
    if gate.is_set:
        note(notes.smallest_limit(experiment.split))
    subjects, obstacle = prepared.subjects, ""
    gated, attacked = [subject for subject in subjects if subject.gated], attack_all(experiment, subjects)
    complete = partial(with_attacks, with_context(result, experiment, subjects), experiment, subjects)
    if not start and gate.is_set and judge(complete(attacked, gated), gate).verdict == "pass":
        note("The quick attackers would let this pass, so the strongest one runs too. That takes minutes.")
        try:
            start = usable_backbone(backbone)
        except InputError as error:
            if backbone:
                raise
            obstacle = f"{error} Offline, give --backbone the file of an ImageNet classifier."
    # In a comparison, each method trains at its default size.
    trained = (gated or [s for s in subjects if not (s.method and s.method.size)]) if start else []
    attacked = escalate_all(experiment, trained, attacked, fine_tuning(str(start), runtime))
    return complete(attacked, trained, obstacle), attacked


def _check_choice(
    released: object, gallery: object, originals: object, command: object, testing: dict[str, object]
) -> None:
    if released is not None:
        if clash := [option for option, given in testing.items() if given]:
            raise InputError(
                f"--released audits pictures that are already redacted. Drop {' and '.join(clash)}."
            )
        if command and gallery is None:
            raise InputError("--command redacts the attacker's photos. Give them with --gallery DIR.")
    elif gallery is None:
        raise InputError(
            "Give --gallery DIR, a folder of photos per person, or --released DIR to inspect a release."
        )
    elif originals or command:
        raise InputError(
            "--originals and --command describe a release. Name it with --released DIR, or drop them."
        )


def _recognizers(
    given: ModelSource | Sequence[ModelSource] | None, options: ModelOptions, runtime: Runtime
) -> dict[str, Engine]:
    engines: dict[str, Engine] = {}
    if given is None:
        return engines
    for source in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        model = load_model(source, options, features=True)
        name = model.input.name
        engines[f"{name}#{len(engines) + 1}" if name in engines else name] = Engine(model, runtime)
    return engines
