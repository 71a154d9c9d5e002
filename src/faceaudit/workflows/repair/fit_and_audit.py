"""Fitting a repair, and auditing it so that the audit does not flatter it."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.special import log_softmax

from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.controls.repair_cost import repair_cost
from faceaudit.audits.attributes.labels import Labels
from faceaudit.audits.attributes.measure import ThreatModel, measure
from faceaudit.defences.accuracy import recognition
from faceaudit.defences.choice import choose
from faceaudit.defences.fitting import Fit, projection
from faceaudit.defences.strangers import Split, Strangers, split_strangers
from faceaudit.errors import InputError
from faceaudit.execution.progress import note
from faceaudit.models.transport import Transport, applied
from faceaudit.results.attack_id import OUTSIDE
from faceaudit.results.findings import Control, Recognition, RepairSummary
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.results.verdict import grouped, judge
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target
from faceaudit.workflows.repair.embedded import EmbeddedPeople
from faceaudit.workflows.repair.growth import growth

_WIDEST = 256  # directions that a repair works in
_STRANGERS_PER_DIRECTION = 3
_PHOTOS_EACH = 2  # of an enrolled person. More overshoot, and an attacker flips the sign.
_MORE_QUERIES = (
    "A repair attacks with few photos, to leave most for the fit. Audit the written model with `faceaudit infer`, with "
    "a larger attack set of other strangers or with --max-queries."
)


def fit_and_audit(
    embedded: EmbeddedPeople,
    strangers: Strangers,
    table: Labels,
    threat: ThreatModel,
    labelled_only: bool,
    gate: Gate,
    seed: int,
) -> tuple[Result, Result, Transport]:
    """The audits before and after, and the repair."""
    original = embedded.original
    width = min(embedded.members.shape[1], _WIDEST)
    truths = list(table.truths(original.classes, original.class_names, original.ordered).values())
    _check_enough(strangers, truths, table, width)
    rows = embedded.embedder.engine.run(
        strangers.photos, "Embedding the strangers", original.found.preprocessing
    )
    classifies = embedded.classifies
    projected = (
        projection(embedded.members, width, embedded.person) if classifies else projection(rows, width)
    )
    split = _split(embedded, strangers, rows, projected, seed)

    fit = partial(_fit, embedded, strangers, truths, rows, projected)
    note("Choosing the settings.")
    held = [own[split.choice] for own in strangers.values]
    classes = (embedded.members, embedded.person) if classifies else None
    first = fit(split.fit, classifies)
    chosen, tried = choose(embedded.practice, classes, first, width, rows[split.choice], held, truths)
    weights = embedded.with_output(fit(split.repair, True).transport(chosen.dimensions))
    # Whoever enrols later is outside the fit, as today's people are to a repair that is fitted without them.
    outside = (
        weights if classifies else embedded.with_output(fit(split.repair, False).transport(chosen.dimensions))
    )

    note("Auditing the model before and after.")
    sets = _attack_sets(strangers, split)
    attacked = np.unique(np.concatenate([own.ravel() for own in split.attack]))
    embedded.remember([strangers.photos[index] for index in attacked], rows[attacked])
    targets = [embedded.target(one) for one in ([None, weights] if classifies else [None, weights, outside])]
    before, after, *others = (
        measure(one, sets, table, threat, labelled_only, Gate(), seed).result for one in targets
    )
    groups = {
        f"{attribute.name}: {value}": truth == index
        for attribute, truth in zip(strangers.attributes, truths, strict=True)
        for index, value in enumerate(attribute.values)
    }
    halves = _halves(strangers, np.concatenate([split.repair, attacked]))
    half_fitted = fit(halves[0], classifies).transport(chosen.dimensions)
    summary = RepairSummary(
        written=None,
        dimensions=chosen.dimensions,
        strangers=len(split.repair),
        tried=tried,
        before=[
            ruling.worst.model_copy(update={"view": ruling.view, "gated": ruling.gated})
            for ruling in grouped(before)
        ],
        recognition_before=_recognition(targets[0], groups),
        recognition_after=_recognition(targets[-1], groups),
        growth={
            attribute.name: growth(embedded, half_fitted, rows[halves[1]], values[halves[1]], truth)
            for attribute, values, truth in zip(strangers.attributes, strangers.values, truths, strict=True)
        },
    )
    later = [
        f.model_copy(update={"attack": f.attack.having(OUTSIDE)}) for other in others for f in other.findings
    ]
    findings = [*after.findings, *later] if embedded.usable.any() else later
    controls = [*(_for_both(control, others) for control in after.controls), repair_cost(summary)]
    after = after.model_copy(update={"findings": findings, "controls": controls, "repair": summary})
    return judge(before, gate), after, weights


def _for_both(control: Control, others: list[Result]) -> Control:
    """A limit must also allow for what could be learnt of the people outside the fit."""
    key = (control.name, control.subject)
    alike = [
        c for other in others for c in other.controls if (c.name, c.subject) == key and c.floor is not None
    ]
    worst = max([control, *alike], key=lambda c: -1 if c.floor is None else c.floor)
    worst = worst if control.status == "held" else control
    return worst.model_copy(update={"remedy": _MORE_QUERIES}) if control.name == "queries" else worst


def _fit(
    embedded: EmbeddedPeople,
    strangers: Strangers,
    truths: list[np.ndarray],
    rows: np.ndarray,
    projected: Transport,
    photos: np.ndarray,
    with_members: bool,
) -> Fit:
    """To these `photos` of the strangers, whose embeddings are `rows`, and perhaps to the model's own people."""
    own = np.flatnonzero(embedded.usable & with_members)
    if not embedded.classifies:
        person = embedded.person[own]  # sorted
        own = own[np.arange(len(own)) - np.searchsorted(person, person) < _PHOTOS_EACH]
    pairs = zip(strangers.values, truths, strict=True)
    values = [np.concatenate([of_photos[photos], truth[embedded.person[own]]]) for of_photos, truth in pairs]
    return Fit(
        projected, np.concatenate([rows[photos], embedded.members[own]]), values, exact=embedded.classifies
    )


def _check_enough(strangers: Strangers, truths: list[np.ndarray], table: Labels, width: int) -> None:
    for attribute, values, truth in zip(strangers.attributes, strangers.values, truths, strict=True):
        if (photos := np.sum(values >= 0)) < _STRANGERS_PER_DIRECTION * width:
            raise InputError(
                f"{photos} strangers with a label for {attribute.name} are too few to repair {width} dimensions. Give "
                f"at least {_STRANGERS_PER_DIRECTION * width}; with {10 * width} of each value, it does far better."
            )
        if len(np.unique(truth[truth >= 0])) < 2:
            raise InputError(
                f"{table.table.path} gives the model's people fewer than two values of {attribute.name}, so no repair "
                "could be audited. Label them; `faceaudit label` drafts the table."
            )


def _split(
    embedded: EmbeddedPeople, strangers: Strangers, rows: np.ndarray, projected: Transport, seed: int
) -> Split:
    """Two photos are taken for one person if they are closer than any two of the model's different people."""
    members = applied(projected, embedded.members)
    person = embedded.person
    sample = np.random.default_rng(seed).permutation(len(members))[:1000]
    same = min(0.98, (members[sample] @ members[sample].T)[person[sample, None] != person[sample]].max())
    split = split_strangers(strangers, applied(projected, rows), members, float(same), seed)
    for attribute, values, attack in zip(strangers.attributes, strangers.values, split.attack, strict=True):
        counts = [
            np.bincount(values[part] + 1, minlength=len(attribute.values) + 1)[1:].min()
            for part in (split.fit, split.choice)
        ]
        if min(counts[0] // 3, counts[1], attack.shape[1] // 2) < 2:
            raise InputError(
                f"Too few different people are left with each value of {attribute.name}, once the model's own and "
                "repeated ones are set aside. Give photos of more strangers."
            )
    return split


def _attack_sets(strangers: Strangers, split: Split) -> list[AttackSet]:
    return [
        AttackSet(
            attribute.name,
            strangers.folder,
            attribute.values,
            [[strangers.photos[i] for i in row] for row in drawn.T],
            False,
            0,
        )
        for attribute, drawn in zip(strangers.attributes, split.attack, strict=True)
    ]


def _halves(strangers: Strangers, photos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By person, with about half of each value in each."""
    people, first = np.unique(strangers.person[photos], return_index=True)
    ordered = people[np.lexsort([values[photos[first]] for values in strangers.values])]
    fitted = np.isin(strangers.person[photos], ordered[::2])
    return photos[fitted], photos[~fitted]


def _recognition(target: Target, groups: Mapping[str, np.ndarray]) -> list[Recognition]:
    assert target.verification
    scores = (
        target.verified_cosines
        if target.enrolment
        else log_softmax(as_logits(target.verified.copy()), axis=1)
    )
    return recognition(scores, target.verification.classes, groups)
