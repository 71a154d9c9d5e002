"""Attacks on repairs that are fitted to a part of the strangers, to forecast what the whole fit will leak."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import Attack, attacks_for
from faceaudit.audits.attributes.scoring.projection import projected
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.defences.strangers import ATTACK_PHOTOS, by_person
from faceaudit.models.transport import Transport, applied
from faceaudit.recognition.gallery import unit
from faceaudit.results import metrics
from faceaudit.results.findings import Point
from faceaudit.targets.enrolment import Enrolment
from faceaudit.workflows.repair.samples import Samples

# An audit's upper end lies a half-width over its estimate, and the worst of its many attacks is lucky too.
_HALF_WIDTHS = 1.6
_STEPS = (25, 100, 200, 400, 1000)
_MOST_PHOTOS = 2400
_MOST_HELD = 250  # of each value, in a fold
type Attacked = tuple[Trial, Queries]


def forecast(samples: Samples, settings: list[tuple[int, float]], cap: int | None) -> np.ndarray:
    """For each setting, the worst attribute's leakage and the lowest limit that it should pass: shape (settings, 2)."""
    classifies = samples.embedded.classifies
    graded = attacks_for("logits", False, True)
    if not classifies:  # the kernels on logits only recover what these are given
        graded = [*attacks_for("embedding", False, True), *(attack for attack in graded if not attack.joint)]
    attacks = [*(attack for attack in graded if attack.knows_prior), *attacks_for("logits", False)[:1]]
    attacks += attacks_for("top-5", False)
    fitted, held = zip(*samples.split.folds, strict=True)
    repairs = list(zip(*(samples.repairs(photos, settings) for photos in fitted), strict=True))
    found = []
    for values, truth, drawn in zip(
        samples.strangers.values, samples.truths, samples.split.attack, strict=True
    ):
        reach = metrics.smallest_passable(truth)
        times = max(1, cap / drawn.size) if cap else math.inf
        rows = []
        for by_fold in repairs:
            folds = [
                _held_out(samples, *fold, values, truth, drawn) for fold in zip(by_fold, held, strict=True)
            ]
            leakage, reliability = _strongest(
                attacks, [(trial, queries.capped(cap)) for trial, queries in folds]
            )
            # Once an audit sees a leak, it allows for what more queries would add.
            high = min(1, leakage + _HALF_WIDTHS * reach)
            rows.append(
                (leakage, projected(high, 1 / len(drawn), reliability, times if leakage > reach else 1))
            )
        columns = np.transpose(rows)
        # Fewer dimensions never tell more, so a dip is noise.
        found.append(columns if classifies else [isotonic_regression(x, increasing=False).x for x in columns])
    return np.max(found, axis=0).T


def allowed_leakage(truth: np.ndarray, limit: float) -> float:
    """The most that a repair may leave and still pass, however many queries are made."""
    reach = metrics.smallest_passable(truth)
    return min(reach, limit - _HALF_WIDTHS * reach)


def _held_out(
    samples: Samples,
    weights: Transport,
    held: np.ndarray,
    values: np.ndarray,
    truth: np.ndarray,
    drawn: np.ndarray,
) -> Attacked:
    """The `held` strangers attack a classifier's people. For an embedding model, they are enrolled and attacked."""
    groups = [held[values[held] == value] for value in range(len(drawn))]
    enrolment = None
    if samples.embedded.classifies:
        drawn = np.stack([group[: min(ATTACK_PHOTOS, *map(len, groups))] for group in groups])
    else:
        people = np.concatenate([group[:_MOST_HELD] for group in groups])
        enrolment = Enrolment(applied(weights, samples.rows[people]), np.arange(len(people)))
        truth = values[people]
    return _attacked(applied(weights, samples.rows[drawn.ravel()]), len(drawn), enrolment, truth)


def _strongest(attacks: list[Attack], folds: list[Attacked]) -> tuple[float, float]:
    """The leakage of the attack that does best over all folds, of either sign, and its reliability."""
    signed = [one for attack in attacks for one in (attack, attack.negated())]
    accuracies = [np.mean([_accuracy(attack, *fold) for fold in folds]) for attack in signed]
    best, chance = signed[np.argmax(accuracies)], 1 / folds[0][0].present.sum()
    reliability = np.mean([trial.reliability(best, queries) for trial, queries in folds])
    return (max(accuracies) - chance) / (1 - chance), reliability


def _attacked(outputs: np.ndarray, values: int, enrolment: Enrolment | None, truth: np.ndarray) -> Attacked:
    """`outputs` are those of the attacker's photos, value by value."""
    answers = (
        Answers(enrolment.scores(outputs), (unit(outputs), enrolment.templates))
        if enrolment
        else Answers(outputs)
    )
    return Trial("", [""] * values, answers, truth), Queries(np.arange(len(outputs)).reshape(values, -1))


def _accuracy(attack: Attack, trial: Trial, queries: Queries) -> float:
    return metrics.balanced_accuracy(
        metrics.leaders(trial.scores(attack, queries), trial.present), trial.truth
    )


def growth(samples: Samples, setting: tuple[int, float]) -> dict[str, list[Point]]:
    """By attribute, the leak of a fit to half of the strangers, against the attacker's photos from the other half."""
    embedded, strangers, split = samples.embedded, samples.strangers, samples.split
    fitted, held = by_person(strangers, np.concatenate([split.repair, split.attacked]), 2)
    (weights,) = samples.repairs(fitted, [setting])
    enrolment = embedded.target(weights).enrolment
    views = ("embedding", "logits") if enrolment else ("logits",)
    attacks = [a for view in views for a in attacks_for(view, False, True) if not (a.joint and enrolment)]
    attacks += [attack.negated() for attack in attacks]

    def curve(values: np.ndarray, truth: np.ndarray) -> Iterator[Point]:
        groups = [held[values[held] == value] for value in range(values.max() + 1)]
        most = min(max(map(len, groups)), _MOST_PHOTOS // len(groups))
        for photos in (*(step for step in _STEPS if 1.5 * step < most), most):
            # A rarer value's photos are repeated, so that it weighs as much as the others.
            rows = samples.rows[np.concatenate([np.resize(group, photos) for group in groups])]
            attacked = _attacked(applied(weights, rows), len(groups), enrolment, truth)
            yield Point(x=photos, accuracy=max(_accuracy(attack, *attacked) for attack in attacks))

    every = zip(strangers.attributes, strangers.values, samples.truths, strict=True)
    return {attribute.name: list(curve(values, truth)) for attribute, values, truth in every}
