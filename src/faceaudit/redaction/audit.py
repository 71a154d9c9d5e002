"""`faceaudit redact-test`: can the redacted faces still be named?"""

import os
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from faceaudit.data.output_locks import locked_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.progress import note, progress
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.redaction import controls, notes
from faceaudit.redaction.casting import Cast
from faceaudit.redaction.framings import VIEWS
from faceaudit.redaction.locator import Locator
from faceaudit.redaction.methods.painting import Studio
from faceaudit.redaction.methods.table import Method
from faceaudit.redaction.regions import Cover
from faceaudit.redaction.released.parrots import parse_command
from faceaudit.redaction.subjects import Subject
from faceaudit.redaction.utility import measure_utility
from faceaudit.redaction.withdrawals import COLUMNS, write_withdrawals
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import check_gate, judge

if TYPE_CHECKING:
    from faceaudit.engine.inference import Engine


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
    studio = Studio(Cover(region, shape, margin), diffusion_model, runtime)
    words = parse_command(command) if command else None
    known, shown, release, before = (
        Path(p) if p is not None else None for p in (gallery, probes, released, originals)
    )
    locator = Locator.of(faces, runtime.detector, [folder for folder in (known, shown, release) if folder])
    if per_photo and release and Path(per_photo).resolve().is_relative_to(release.resolve()):
        raise InputError(f"{per_photo} names people and would be published with {release}. Put it elsewhere.")
    # The attackers share their work among the cores themselves, and idle BLAS threads would spin on those.
    with locked_output(per_photo, ",".join(COLUMNS)), threadpool_limits(1, "blas"):
        start = _backbone(backbone) if thorough else None
        engines = _recognizers(recognizer, options, runtime)
        cast = Cast(locator, studio, engines, runtime.seed)
        if release:
            cast.add_release(release, known, before, words)
        elif known:
            cast.add_methods(named, sweep, known, shown)
        settings = {
            "methods": [method.text for method in named],
            "sweep": sweep,
            "command": words and Path(words[0]).name,
            "backbone": Path(backbone).name if backbone else None,
        }
        result = _attacked(cast, _audited(cast, settings, thorough), gate, start, backbone)
        if per_photo:
            write_withdrawals(Path(per_photo), cast.gated or cast.subjects, cast.release)
    return result


def _attacked(
    cast: Cast, audited: Audited, gate: Gate, start: str | None, backbone: PathLike | None
) -> Result:
    """The quick attackers, and then the network `start`: if there is one, or if they would let it pass."""
    if cast.trials and gate.is_set:
        note(notes.smallest_limit(cast.trials.lineup))
    with progress("Attacking", len(cast.subjects)) as advance:
        for subject in cast.subjects:
            advance(0, subject.name)
            subject.attack()
            advance()
    result, obstacle = _unjudged(cast, audited), ""
    if not start and gate.is_set and judge(_with_attacks(result, cast, cast.gated), gate).verdict == "pass":
        note("The quick attackers would let this pass, so the strongest one runs too. That takes minutes.")
        try:
            start = _backbone(backbone)
        except InputError as error:
            if backbone:
                raise
            obstacle = f"{error} Offline, give --backbone the file of an ImageNet classifier."
    trained = (
        (cast.gated or [subject for subject in cast.subjects if ":" not in subject.name]) if start else []
    )
    for subject, view in product(trained, VIEWS):
        subject.fine_tune(view, str(start), cast.studio.runtime, cast.seed)
    return judge(_with_attacks(result, cast, trained, obstacle), gate)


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


def _backbone(given: PathLike | None) -> str:
    """The network to fine-tune, loaded once to show that it can be."""
    from faceaudit.training.networks import DEFAULT_START, start_network

    start = os.fspath(given or DEFAULT_START)
    if start_network(start, 2).format == "random":
        raise InputError(
            f"--backbone {start} has no trained weights. Give a hub id such as {DEFAULT_START}, or a file."
        )
    return start


def _recognizers(
    given: ModelSource | Sequence[ModelSource] | None, options: ModelOptions, runtime: Runtime
) -> dict[str, "Engine"]:
    engines: dict[str, Engine] = {}
    if given is None:
        return engines
    for source in given if isinstance(given, Sequence) and not isinstance(given, str) else [given]:
        from faceaudit.engine import inference
        from faceaudit.models.loading import load_model

        model = load_model(source, options, features=True)
        name = model.input.name
        engines[f"{name}#{len(engines) + 1}" if name in engines else name] = inference.Engine(model, runtime)
    return engines


def _audited(cast: Cast, settings: dict[str, Any], thorough: bool) -> Audited:
    locator, engines = cast.locator, cast.recognizers
    files = (("detector", locator.detector), ("faces", locator.table))
    models = [engine.model.input.model_copy(update={"role": "recognizer"}) for engine in engines.values()]
    preprocessing: Any = {name: str(engine.model.preprocessing) for name, engine in engines.items()}
    protocol: dict[str, Any] = {"faces": locator.mode, **asdict(cast.studio.cover), "thorough": thorough}
    protocol |= {"detector": locator.detector is not None, "recognizers": sorted(engines)}
    return Audited(
        inputs=[*cast.inputs, *(Input.of(role, given.path) for role, given in files if given), *models],
        settings=settings | {"preprocessing": preprocessing},
        protocol=protocol,
        seed=cast.seed,
    )


def _unjudged(cast: Cast, audited: Audited) -> Result:
    """Everything that further attacks cannot change."""
    trials, found, said, utility = cast.trials, list(cast.controls), list(cast.notes), []
    if trials:
        central = cast.locator.mode == "centre"
        found += controls.unredacted(trials.unredacted, trials.lineup, central)
        if central and trials.clear:
            found.append(controls.central_box(trials.unredacted, trials.lineup, cast.studio.cover))
        if trials.clear:
            utility = [
                measure_utility(s.name, trials.clear, s.probes, cast.locator.detector) for s in cast.subjects
            ]
        said = notes.about_lineup(trials.lineup, cast.locator.mode) + said
    exposures = cast.release.exposures() if cast.release else []
    return Result(
        kind="redact-test",
        findings=[],
        controls=found,
        exposures=exposures,
        utility=utility,
        notes=said,
        audited=audited,
    )


def _with_attacks(result: Result, cast: Cast, thorough: Sequence[Subject], obstacle: str = "") -> Result:
    strongest = [controls.strongest_attackers(s.name, s in thorough, obstacle) for s in cast.subjects]
    return result.model_copy(
        update={
            "findings": [finding for subject in cast.subjects for finding in subject.findings()],
            "controls": result.controls + strongest,
            "notes": result.notes + notes.about_replacements(cast.subjects),
        }
    )
