"""`infer`: what a model's outputs reveal about each of its classes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.class_labels import labelled_attributes, read_labels
from faceaudit.attack_sets.drawn import draw_attack_sets
from faceaudit.attack_sets.read import AttackSet, read_attack_sets
from faceaudit.audits.attributes.evaluate import per_class_rows
from faceaudit.audits.attributes.measure import Measured, ThreatModel, measure
from faceaudit.audits.attributes.other_outputs import with_other_outputs
from faceaudit.audits.attributes.own_photos import measure_own_photos
from faceaudit.audits.attributes.previous_model import paired_references
from faceaudit.audits.attributes.settling import as_drawn, settle
from faceaudit.data.output import write_table
from faceaudit.data.output_locks import locked_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.results.access import read_access
from faceaudit.results.baseline import check_comparable, references
from faceaudit.results.gate import Gate, Reference, make_gate
from faceaudit.results.result import Result, is_result
from faceaudit.results.verdict import check_gate, judge
from faceaudit.targets.prepare import Deployment, prepare_target

_PER_CLASS = ("class", "attribute", "attack", "value", "confidence")


@with_option_groups
def infer(
    model: ModelSource | None = None,
    attack_set: PathLike | Sequence[PathLike] | None = None,
    *,
    photos: PathLike | None = None,
    from_labels: PathLike | None = None,
    labels: PathLike | None = None,
    labelled_only: bool = False,
    verify: PathLike | None = None,
    max_leakage: float | None = None,
    baseline: ModelSource | None = None,
    gate: Gate | None = None,
    access: str = "logits",
    max_queries: int | None = None,
    enrolled: PathLike | None = None,
    head: PathLike | None = None,
    outputs: PathLike | None = None,
    tuples: str | None = None,
    thorough: bool = False,
    per_class: PathLike | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Result:
    """Run the class attribute inference attacks on a model, and judge the outcome.

    `model` is a file, a folder, a hub id, a server's address, an `nn.Module` (never altered), or any callable from a
    normalised float32 tensor of shape (N, 3, H, W) to scores of shape (N, classes). `baseline` is the previous one.
    With neither an `attack_set` nor `photos` of strangers, the `verify` photos are the attack, which cannot pass.
    `faceaudit infer --help` describes the other arguments. Unusable input raises `InputError`.
    """
    deployment = Deployment(
        model, *(Path(given) if given else None for given in (outputs, enrolled, head, verify))
    )
    if outputs and thorough:
        raise InputError("--thorough needs to run the model. Give --model, or leave it out.")
    previous = None if baseline is None else _previous(deployment, baseline)
    held_to = make_gate(max_leakage, gate)
    threat = ThreatModel(read_access(access), max_queries, thorough)
    drawn = _drawn(attack_set, photos, from_labels, labels, runtime.seed)
    crafted = read_attack_sets(attack_set, runtime.seed) if attack_set else []
    sets = [found.sliced(tuples) for found in drawn or crafted]
    values = {found.attribute: found.values for found in sets} or _own_attributes(labels, threat, tuples)
    if max_queries is not None and max_queries < (least := max(map(len, values.values()))):
        raise InputError(
            f"--max-queries must be at least {least}, a picture of each value, not {max_queries}."
        )
    check_gate(held_to, list(values), [threat.access.name], has_baseline=previous is not None)
    table = read_labels(Path(labels), values) if labels else None
    # Other outputs, and the rounds that find how many tuples are enough, are only queried.
    plain = replace(threat, thorough=False)
    if threat.access.name == "weights":
        plain = replace(plain, access=read_access("logits"))

    def measured(given: Deployment) -> Measured:
        target = prepare_target(given, list(dict.fromkeys(found.folder for found in sets)), options, runtime)
        if table and not sets:
            return measure_own_photos(
                target, table, values, threat.access, labelled_only, held_to, runtime.seed
            )
        asked: dict[Path, np.ndarray] | None = {} if drawn else None

        def run(some: list[AttackSet], attacker: ThreatModel = plain, limits: Gate | None = None) -> Measured:
            return measure(
                target, some, table, attacker, labelled_only, limits or Gate(), runtime.seed, asked
            )

        used, notes = settle(sets, run) if drawn and not tuples else (sets, [])
        main = run(used, threat, held_to)
        return with_other_outputs(
            as_drawn(main, sets, notes) if notes else main,
            used,
            lambda other: measure(other, used, table, plain, labelled_only, Gate(), runtime.seed),
        )

    with on_main(locked_output(per_class, ",".join(_PER_CLASS) + "\n")):
        new = measured(deployment)
        if previous:
            old = measured(previous)
            held_to = held_to.model_copy(update={"baseline": _references(new, old)})
            old.target.finish()
        if per_class and is_main():
            rows = per_class_rows(new.attributes, new.target, new.gated)
            write_table(Path(per_class), _PER_CLASS, rows, private=True)
    new.target.finish()
    return judge(new.result, held_to)


def _drawn(
    attack_set: object, photos: PathLike | None, table: PathLike | None, labels: PathLike | None, seed: int
) -> list[AttackSet]:
    if not (photos or table):
        return []
    if attack_set or not (photos and table and labels):
        raise InputError(
            "To attack with labelled strangers, give --photos, --from-labels and --labels, and no --attack-set."
        )
    return draw_attack_sets(Path(photos), Path(table), labelled_attributes(Path(labels)), seed)


def _own_attributes(labels: PathLike | None, threat: ThreatModel, tuples: str | None) -> dict[str, list[str]]:
    strangers = "--attack-set DIR, or labelled strangers with --photos and --from-labels"
    if not labels:
        raise InputError(
            f"There is nothing to attack with. Give --labels and --verify for the people's own photos, or {strangers}."
        )
    if threat.access.name == "weights" or threat.thorough or threat.max_queries is not None or tuples:
        raise InputError(f"--access weights, --thorough, --max-queries and --tuples need {strangers}.")
    return labelled_attributes(Path(labels))


def _references(new: Measured, old: Measured) -> list[Reference]:
    name = old.target.inputs[0].name
    if not (new.several_outputs or old.several_outputs):
        return paired_references(new, old, name)
    # Pairing follows each person through one output, and the worst findings may be another's.
    check_comparable(new.result, old.result, name)
    return references(old.result, name, new.result)


def _previous(new: Deployment, baseline: ModelSource) -> Deployment:
    if isinstance(baseline, str | os.PathLike) and is_result(Path(baseline)):
        raise InputError(f"{baseline} is a result, not a model. Give it to `faceaudit report --baseline`.")
    if new.head or (new.enrolled and new.enrolled.is_file()):
        raise InputError(
            "Stored templates and heads fit one model only, so the baseline cannot share them. Give --enrolled a "
            "folder of photos, or audit the previous model by itself and give its result as the baseline."
        )
    return replace(new, outputs=Path(str(baseline))) if new.outputs else replace(new, model=baseline)
