"""From a target's answers to findings and controls, for every attribute and level of access."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Protocol

import numpy as np

from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.controls import budget, ground_truth
from faceaudit.audits.attributes.controls.agreement import Witness, agreement
from faceaudit.audits.attributes.controls.spread import spread
from faceaudit.audits.attributes.controls.strangers import strangers
from faceaudit.audits.attributes.inversion import inversion_attacks
from faceaudit.audits.attributes.perturbations import PERTURBATIONS
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import Attack, attacks_for
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.recognition.gallery import unit
from faceaudit.recognition.pixel_classifier import PixelClassifier, held_out_readings
from faceaudit.results import metrics
from faceaudit.results.access import Access, read_access
from faceaudit.results.findings import AttackSetSummary, Control, Finding
from faceaudit.results.verdict import worst_case
from faceaudit.targets.controls import unverified
from faceaudit.targets.outputs import as_logits, restriction
from faceaudit.targets.target import Target

_EXTREMES = 5


class Attacked(Protocol):
    @property
    def trial(self) -> Trial: ...

    def attacks(self, view: str) -> list[tuple[Attack, Queries]]: ...


@dataclass(frozen=True, eq=False)
class Queried:
    """One attribute, once its pictures have been put to the target."""

    attack_set: AttackSet
    trial: Trial
    queries: Queries
    widened: Queries | None  # with every perturbation too
    features: np.ndarray  # of its pictures' pixels: (values, tuples, features)
    classifier: PixelClassifier
    cap: int | None = None  # on the attacker's queries
    cosines: np.ndarray | None = None  # of each of its pictures with the nearest template
    inversions: tuple[Attack, ...] = ()  # the attacks that need the weights

    @cached_property
    def held_out(self) -> np.ndarray:
        return held_out_readings(self.features)

    def attacks(self, view: str) -> list[tuple[Attack, Queries]]:
        """Each attack, with the queries that it uses."""
        if view == "weights":
            return [
                (one, self.queries) for one in self.inversions if self.trial.labelled or not one.knows_prior
            ]
        attacks = attacks_for(view, bool(self.queries.others), self.trial.labelled)
        planned = [(attack, self.queries.capped(self.cap)) for attack in attacks]
        if self.widened:
            again = [replace(a, name=a.name.having("augmented")) for a in attacks if a.augmented]
            planned += [(attack, self.widened.capped(self.cap)) for attack in again]
        return planned


def answers_of(
    target: Target, outputs: np.ndarray, access: Access
) -> tuple[Answers, tuple[str | None, str | None]]:
    """With the outputs' `restriction`."""
    matches = target.matches_of(outputs) if _by_cosine(target) or access.threshold is not None else None
    vectors = (unit(outputs), target.enrolment.templates) if target.enrolment else None
    withheld = restriction(scores := target.scores_of(outputs))
    return Answers(as_logits(scores), vectors, matches), withheld


def _by_cosine(target: Target) -> bool:
    return bool(target.enrolment and target.enrolment.bias is None)


def query(
    target: Target,
    sets: list[AttackSet],
    truths: Mapping[str, np.ndarray],
    access: Access,
    cap: int | None,
    thorough: bool,
    asked: dict[Path, np.ndarray] | None = None,
) -> tuple[list[Queried], tuple[str | None, str | None]]:
    """One pass over every attack picture, and with `thorough` one more for each perturbation.

    The outputs' `restriction` is returned too. `asked` keeps outputs from one call to the next.
    """
    pictures = [picture for found in sets for picture in found.pictures]
    if asked is not None and (fresh := [one for one in dict.fromkeys(pictures) if one not in asked]):
        asked.update(zip(fresh, target.outputs(fresh, "Querying"), strict=True))
    passes = [np.stack([asked[one] for one in pictures]) if asked else target.outputs(pictures, "Querying")]
    labelled = np.max(list(truths.values()), axis=0) >= 0
    inversions = inversion_attacks(target, pictures, passes[0], labelled) if access.name == "weights" else ()
    passes += [target.outputs(pictures, "Querying again", change) for change in PERTURBATIONS * thorough]
    outputs = np.concatenate(passes) if thorough else passes[0]
    answers, withheld = answers_of(target, outputs, access)
    features = target.pixel_features(pictures)
    ends = np.cumsum([len(found.pictures) for found in sets])
    rows = [
        np.arange(end - len(s.pictures), end).reshape(len(s.values), -1)
        for s, end in zip(sets, ends, strict=True)
    ]

    def widened(own: np.ndarray) -> np.ndarray:
        # A tuple's perturbations stay beside it, so that halves of the set share no photo.
        return (own[..., None] + len(pictures) * np.arange(len(passes))).reshape(len(own), -1)

    def queried(found: AttackSet, own: np.ndarray) -> Queried:
        classifier = PixelClassifier(features[own])
        others = tuple(r for r in rows if r is not own)
        queries = Queries(own, others, np.tile(classifier.read(features), (len(passes), 1)))
        more = replace(queries, own=widened(own), others=tuple(map(widened, others))) if thorough else None
        trial = Trial(found.attribute, found.values, answers, truths[found.attribute])
        cosines = answers.matches.scores[own.ravel()] if answers.matches and _by_cosine(target) else None
        return Queried(found, trial, queries, more, features[own], classifier, cap, cosines, inversions)

    return list(map(queried, sets, rows, strict=False)), withheld


def findings_of(attribute: Attacked, views: list[str], access: str) -> list[Finding]:
    planned = [(*plan, view) for view in views for plan in attribute.attacks(view)]
    # In each view, the worst of its own attacks and of every narrower one's decides.
    rivals = {view: sum(views.index(other) >= views.index(view) for *_, other in planned) for view in views}
    return [
        finding
        for attack, queries, view in planned
        for finding in attribute.trial.findings(
            attack, queries, view, view == access, max(rivals[view], rivals[access])
        )
    ]


def controls_of(
    attribute: Queried, findings: list[Finding], access: str, mostly: str | None, labelled_only: bool
) -> list[Control]:
    """Those that need no `--verify` photos. `findings` are this attribute's."""
    trial = attribute.trial
    name = trial.attribute
    breadth = read_access(access).breadth
    leakage = worst_case([finding for finding in findings if read_access(finding.view).breadth <= breadth])
    return [
        ground_truth.labelled(name, trial.truth, leakage, labelled_only),
        ground_truth.separation(name, trial.values, attribute.held_out),
        budget.queries_made(
            trial, attribute.queries, attribute.cap, access, mostly, findings, attribute.attacks
        ),
    ]


def verified_controls(attributes: list[Queried], target: Target, view: str) -> list[Control]:
    """`view` is the widest level of access that was scored."""
    found = target.controls({one.trial.attribute: one.attack_set.pictures for one in attributes})
    if (verification := target.verification) is None:
        return [*found, *map(unverified, ("agreement", "spread", "strangers"))]
    features = target.pixel_features(verification.photos)
    people = np.unique(verification.classes)
    typical = np.stack([features[verification.classes == person].mean(axis=0) for person in people])
    for attribute in attributes:
        trial = attribute.trial
        name = trial.attribute
        rows = attribute.queries.own
        scores = trial.answers.logits[rows.min() : rows.max() + 1]
        shown = attribute.features.reshape(rows.size, -1)
        pixels = Witness(attribute.classifier.read(typical), people, trial.truth)
        attack = Witness(trial.scores(*attribute.attacks(view)[-1]).T, np.arange(target.classes), trial.truth)
        found += [
            agreement(name, trial.values, pixels, attack, attribute.held_out),
            spread(name, scores.argmax(axis=1).reshape(rows.shape), target.verified.argmax(axis=1)),
            strangers(attribute.attack_set, scores, attribute.cosines, shown, target, features),
        ]
    return found


def summary_of(attribute: Queried) -> AttackSetSummary:
    found = attribute.attack_set
    alone = attribute.trial.single_tuples(attribute.queries)
    return AttackSetSummary(
        subject=found.attribute,
        values=found.values,
        tuples=len(found.tuples),
        paired=found.paired,
        left_out=found.left_out,
        best_tuples=alone[:_EXTREMES],
        worst_tuples=alone[::-1][:_EXTREMES],
    )


def per_class_rows(
    attributes: Sequence[Attacked], target: Target, access: str
) -> Iterator[tuple[object, ...]]:
    """Class, attribute, attack, value and confidence, at the gated level of access."""
    for attribute in attributes:
        trial = attribute.trial
        names = target.class_names or range(target.classes)
        for attack, used in attribute.attacks(access):
            scores = trial.scores(attack, used)
            inferred = metrics.decisions(metrics.leaders(scores)).tolist()
            confidences = attack.confidence(scores).tolist()
            for name, value, confidence in zip(names, inferred, confidences, strict=True):
                yield name, trial.attribute, attack.name, trial.answer_names[value], round(confidence, 3)
