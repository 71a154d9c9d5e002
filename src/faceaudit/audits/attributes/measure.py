"""A prepared target, attacked and checked: everything in a result but its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from faceaudit.attack_sets.class_labels import Labels
from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.controls.replies import replies
from faceaudit.audits.attributes.evaluate import (
    Attacked,
    controls_of,
    findings_of,
    query,
    summary_of,
    verified_controls,
)
from faceaudit.audits.attributes.restrictions import restrictions, threshold_control
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.model import EMBEDDING_WIDTHS
from faceaudit.results.access import Access, choose_views
from faceaudit.results.gate import Gate
from faceaudit.results.metrics import smallest_passable
from faceaudit.results.result import Audited, Input, Result
from faceaudit.targets.outputs import EMBEDDING_REMEDY
from faceaudit.targets.target import Target


@dataclass(frozen=True)
class ThreatModel:
    """What sets the attacker's strength."""

    access: Access
    max_queries: int | None = None
    thorough: bool = False


@dataclass(frozen=True, eq=False)
class Measured:
    result: Result
    attributes: Sequence[Attacked]
    target: Target
    gated: str  # the level of access
    several_outputs: bool = False  # the result has findings on outputs other than `target`'s


def measure(
    target: Target,
    sets: list[AttackSet],
    table: Labels | None,
    threat: ThreatModel,
    labelled_only: bool,
    gate: Gate,
    seed: int,
    asked: dict[Path, np.ndarray] | None = None,
) -> Measured:
    if threat.access.name == "embedding" and target.enrolment is None:
        raise InputError(f"--access embedding needs the people's templates. {EMBEDDING_REMEDY}")
    truths = read_truths(table, sets, target, gate)
    attributes, (withheld, mostly) = query(
        target, sets, truths, threat.access, threat.max_queries, threat.thorough, asked
    )
    gated, views = choose_views(threat.access, withheld, target.enrolment is not None)
    widest = views[0]
    if threat.access.name == "weights":
        gated, views = "weights", ["weights", *views]
    findings, controls = [], []
    for attribute in attributes:
        findings += (own := findings_of(attribute, views, gated))
        controls += controls_of(attribute, own, gated, mostly, labelled_only)
    controls += replies(attributes, target)
    notes = list(target.notes)
    if gated != threat.access.name:
        notes.append(f"The outputs name only some classes, so they are audited at {gated} access.")
    costs = restrictions(target, attributes[0].trial.answers, views)
    inputs = [*target.inputs, *([target.verification.input] if target.verification else [])]
    inputs += map(input_of, sets)
    cap: dict[str, JsonValue] = {"max_queries": threat.max_queries} if threat.max_queries else {}
    result = Result(
        kind="infer",
        findings=findings,
        controls=[
            *controls,
            *verified_controls(attributes, target, widest),
            *threshold_control(gated, costs),
        ],
        restrictions=costs,
        attack_sets=list(map(summary_of, attributes)),
        notes=[*notes, *about_labels(attributes, table)],
        audited=Audited(
            inputs=[*inputs, *([Input.of("labels", table.table.path)] if table else [])],
            settings=target.describe(),
            protocol={"access": gated, "thorough": threat.thorough, **cap},
            seed=seed,
        ),
    )
    return Measured(result, attributes, target, gated)


def input_of(found: AttackSet) -> Input:
    return Input.of(f"attack set: {found.attribute}", found.folder, found.pictures)


def about_labels(attributes: Sequence[Attacked], table: Labels | None) -> list[str]:
    notes = [
        f"No class is labelled {', '.join(np.array(trial.values)[~trial.present])}, so {trial.attribute} is scored "
        "among the other values."
        for trial in (attribute.trial for attribute in attributes)
        if trial.labelled and not trial.present.all()
    ]
    if table and table.model_labelled:
        notes.append("The labels are model-labelled. Errors in them understate the leak.")
    return notes


def read_truths(
    table: Labels | None, sets: list[AttackSet], target: Target, gate: Gate
) -> dict[str, np.ndarray]:
    if table is None:
        return {found.attribute: np.full(target.classes, -1) for found in sets}
    rows = len(table.table.rows)
    unconfirmed = not (target.verification or target.class_names or target.enrolment)
    if unconfirmed and target.classes in EMBEDDING_WIDTHS and rows < target.classes:
        raise InputError(
            f"{target.inputs[0].name} gives {target.classes} numbers per picture, as embedding models do, and "
            f"{table.table.path} has {rows} classes. {EMBEDDING_REMEDY} If it is a classifier, give --verify, or a "
            "row for every class."
        )
    truths = table.truths(target.classes, target.class_names, target.ordered)
    for attribute, truth in truths.items():
        if gate.is_set and len(np.unique(truth[truth >= 0])) > 1:
            note(
                f"{attribute}: with these labels, the smallest passable limit is about {smallest_passable(truth):.2f}."
            )
    return truths
