"""`infer`: what a model's outputs reveal about each of its classes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.attack_sets.read import AttackSet, read_attack_sets
from faceaudit.attributes.examination import Examination
from faceaudit.attributes.labels import Labels, read_labels
from faceaudit.attributes.perturbations import PERTURBATIONS, Perturbed
from faceaudit.attributes.questioning import EMBEDDING_REMEDY, Subject, model_subject, recorded_subject
from faceaudit.attributes.scoring.attacks import revealed
from faceaudit.attributes.scoring.metrics import smallest_passable
from faceaudit.attributes.targets import Enrolment, look_like_embeddings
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

_PER_CLASS = ("class", "attribute", "attack", "value", "confidence")


@with_option_groups
def infer(
    model: ModelSource | None = None,
    attack_set: PathLike | Sequence[PathLike] = (),
    *,
    labels: PathLike | None = None,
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
    first, photos = sets[0].tuples[0][0], Path(verify) if verify else None
    with on_main(locked_output(per_class, ",".join(_PER_CLASS))):
        if model is None:
            subject = recorded_subject(Path(outputs or ""), [s.folder for s in sets], first, photos, seed)
        else:
            people = Path(enrolled) if enrolled else None
            subject = model_subject(model, options, runtime, first, photos, people, seed)
        truths = _truths(table, sets, subject, gate)
        examination = Examination(subject, sets, _ask(subject, sets, thorough), truths, access, seed)
        result = _unjudged(examination, subject, sets, table, thorough, seed)
        if per_class and is_main():
            write_table(Path(per_class), _PER_CLASS, examination.per_class(), private=True)
    return judge(result, gate)


def _unjudged(
    examination: Examination,
    subject: Subject,
    sets: list[AttackSet],
    table: Labels | None,
    thorough: bool,
    seed: int,
) -> Result:
    findings = examination.findings()
    inputs = [*subject.inputs, *(Input.of(f"attack set: {s.attribute}", s.folder, s.pictures) for s in sets)]
    model_labelled = ["The labels are model-labelled. Errors in them understate the leak."]
    return Result(
        kind="infer",
        findings=findings,
        controls=examination.controls(findings),
        attack_sets=examination.summaries(),
        notes=[
            *subject.notes,
            *examination.notes,
            *(model_labelled if table and table.model_labelled else []),
        ],
        audited=Audited(
            inputs=[*inputs, *([Input.of("labels", table.table.path)] if table else [])],
            settings=subject.settings(),
            protocol={"access": examination.access, "thorough": thorough},
            seed=seed,
        ),
    )


def _truths(
    table: Labels | None, sets: list[AttackSet], subject: Subject, gate: Gate
) -> dict[str, np.ndarray]:
    if table is None:
        return {found.attribute: np.full(subject.classes, -1) for found in sets}
    rows, unconfirmed = len(table.table.rows), not subject.verification and not subject.class_names
    if unconfirmed and subject.classes in EMBEDDING_WIDTHS and rows < subject.classes:
        raise InputError(
            f"{subject.inputs[0].name} gives {subject.classes} numbers per picture, as embedding models do, and "
            f"{table.table.path} has {rows} classes. {EMBEDDING_REMEDY} If it is a classifier, give --verify, or a "
            "row for every class."
        )
    truths = table.truths(subject.classes, subject.class_names)
    for attribute, truth in truths.items():
        if gate.is_set and len(np.unique(truth[truth >= 0])) > 1:
            note(
                f"{attribute}: with these labels, the smallest passable limit is about {smallest_passable(truth):.2f}."
            )
    return truths


def _ask(subject: Subject, sets: list[AttackSet], thorough: bool) -> np.ndarray:
    """One pass over every attack picture, and with `thorough` one more for each perturbation."""
    pictures = [picture for found in sets for picture in found.pictures]
    outputs = subject.target.scores(pictures, "Querying")
    if not isinstance(subject.target, Enrolment) and look_like_embeddings(outputs[:64]):
        raise InputError(
            f"The outputs of {subject.inputs[0].name} are embeddings, not class scores. {EMBEDDING_REMEDY}"
        )
    if not thorough:
        return outputs
    more = [subject.target.scores(Perturbed(pictures, *change), "Querying again") for change in PERTURBATIONS]
    return np.concatenate([outputs, *more])
