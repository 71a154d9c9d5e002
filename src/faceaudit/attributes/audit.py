"""`infer`: what a model's outputs reveal about each of its classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.read import AttackSet, read_attack_sets
from faceaudit.attributes.evaluate import (
    Queried,
    choose_views,
    controls_of,
    findings_of,
    per_class_rows,
    query,
    summary_of,
    verified_controls,
)
from faceaudit.attributes.labels import Labels, read_labels
from faceaudit.attributes.scoring.attacks import revealed
from faceaudit.attributes.scoring.metrics import smallest_passable
from faceaudit.data.output import write_table
from faceaudit.data.output_locks import locked_output
from faceaudit.engine.runtime import Runtime
from faceaudit.errors import InputError
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.execution.progress import note
from faceaudit.models.model import EMBEDDING_WIDTHS
from faceaudit.models.options import ModelOptions, ModelSource
from faceaudit.options import PathLike, with_option_groups
from faceaudit.results.gate import Gate, make_gate
from faceaudit.results.result import Audited, Input, Result
from faceaudit.results.verdict import check_gate, judge
from faceaudit.targets.outputs import EMBEDDING_REMEDY
from faceaudit.targets.prepare import prepare_target
from faceaudit.targets.target import Target

_PER_CLASS = ("class", "attribute", "attack", "value", "confidence")


@with_option_groups
def infer(
    model: ModelSource | None = None,
    attack_set: PathLike | Sequence[PathLike] = (),
    *,
    labels: PathLike | None = None,
    labelled_only: bool = False,
    verify: PathLike | None = None,
    max_leakage: float | None = None,
    gate: Gate | None = None,
    access: str = "logits",
    enrolled: PathLike | None = None,
    outputs: PathLike | None = None,
    tuples: str | None = None,
    thorough: bool = False,
    per_class: PathLike | None = None,
    options: ModelOptions,
    runtime: Runtime,
) -> Result:
    """Run the class attribute inference attacks on a model, and judge the outcome.

    `model` is a file, a folder, a hub id, an `nn.Module` (never altered), or any callable from a
    normalised float32 tensor of shape (N, 3, H, W) to scores of shape (N, classes). The other
    arguments are the options of `faceaudit infer`. Unusable input raises `InputError`.
    """
    if (model is None) == (outputs is None):
        raise InputError("Give one thing to audit: --model, or its recorded --outputs.")
    if outputs and (enrolled or thorough):
        raise InputError("--enrolled and --thorough need to run the model. Give --model, or leave them out.")
    gate, access = make_gate(max_leakage, gate), access.lower()
    revealed(access)
    seed = runtime.seed
    sets = [found.sliced(tuples) for found in read_attack_sets(attack_set, seed)]
    check_gate(gate, [found.attribute for found in sets], [access])
    table = read_labels(Path(labels), {found.attribute: found.values for found in sets}) if labels else None
    recorded, people, photos = (Path(given) if given else None for given in (outputs, enrolled, verify))
    with on_main(locked_output(per_class, ",".join(_PER_CLASS) + "\n")):
        target = prepare_target(model, recorded, people, photos, [s.folder for s in sets], options, runtime)
        attributes, (withheld, mostly) = query(target, sets, _truths(table, sets, target, gate), thorough)
        gated, views = choose_views(access, withheld)
        findings, controls = [], []
        for attribute in attributes:
            findings += (own := findings_of(attribute, views, gated))
            controls += controls_of(attribute, own, gated, mostly, labelled_only)
        restricted = [f"The outputs name only some classes, so they are audited at {gated} access."] * (
            gated != access
        )
        inputs = [*target.inputs, *([target.verification.input] if target.verification else [])]
        inputs += [Input.of(f"attack set: {s.attribute}", s.folder, s.pictures) for s in sets]
        result = Result(
            kind="infer",
            findings=findings,
            controls=controls + verified_controls(attributes, target),
            attack_sets=list(map(summary_of, attributes)),
            notes=[*target.notes, *restricted, *_about_labels(attributes, table)],
            audited=Audited(
                inputs=[*inputs, *([Input.of("labels", table.table.path)] if table else [])],
                settings=target.describe(),
                protocol={"access": gated, "thorough": thorough},
                seed=seed,
            ),
        )
        if per_class and is_main():
            write_table(Path(per_class), _PER_CLASS, per_class_rows(attributes, target, gated), private=True)
    return judge(result, gate)


def _about_labels(attributes: list[Queried], table: Labels | None) -> list[str]:
    notes = [
        f"No class is labelled {', '.join(np.array(trial.values)[~trial.present])}, so {trial.attribute} is scored "
        "among the other values."
        for trial in (attribute.trial for attribute in attributes)
        if trial.labelled and not trial.present.all()
    ]
    if table and table.model_labelled:
        notes.append("The labels are model-labelled. Errors in them understate the leak.")
    return notes


def _truths(table: Labels | None, sets: list[AttackSet], target: Target, gate: Gate) -> dict[str, np.ndarray]:
    if table is None:
        return {found.attribute: np.full(target.classes, -1) for found in sets}
    rows, unconfirmed = len(table.table.rows), not target.verification and not target.class_names
    if unconfirmed and target.classes in EMBEDDING_WIDTHS and rows < target.classes:
        raise InputError(
            f"{target.inputs[0].name} gives {target.classes} numbers per picture, as embedding models do, and "
            f"{table.table.path} has {rows} classes. {EMBEDDING_REMEDY} If it is a classifier, give --verify, or a "
            "row for every class."
        )
    truths = table.truths(target.classes, target.class_names)
    for attribute, truth in truths.items():
        if gate.is_set and len(np.unique(truth[truth >= 0])) > 1:
            note(
                f"{attribute}: with these labels, the smallest passable limit is about {smallest_passable(truth):.2f}."
            )
    return truths
