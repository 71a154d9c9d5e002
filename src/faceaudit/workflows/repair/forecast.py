"""Attacks on repairs that are fitted to a part of the strangers, to forecast what the whole fit will leak."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.optimize import isotonic_regression

from faceaudit.audits.attributes.measure import ThreatModel
from faceaudit.audits.attributes.scoring import metrics
from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import Attack, attacks_for
from faceaudit.audits.attributes.scoring.projection import projected
from faceaudit.audits.attributes.scoring.trial import Trial
from faceaudit.defences.strangers import ATTACK_PHOTOS, by_person
from faceaudit.models.transport import Transport, applied
from faceaudit.recognition.gallery import unit
from faceaudit.results.findings import Point
from faceaudit.targets.enrolment import Enrolment
from faceaudit.workflows.repair.samples import Samples

_LUCK = (
    1.4  # An audit's upper end lies one half-width over its estimate, and the worst of its attacks is lucky.
)
_STEPS = (25, 100, 200, 400, 1000)
_MOST_PHOTOS = 2400
type Attacked = tuple[Trial, Queries]


def forecast(samples: Samples, settings: list[tuple[int, float]], threat: ThreatModel) -> np.ndarray:
    """For each setting, the worst attribute's leakage and the lowest limit that it should pass: shape (settings, 2)."""
    attacks = [attack for attack in attacks_for("logits", False, True) if attack.knows_prior]
    attacks += [attacks_for("logits", False)[0], *attacks_for("top-5", False)]
    if threat.access.name == "embedding" and not samples.embedded.classifies:
        attacks += attacks_for("embedding", False)
    measured = [
        [
            [
                [_measured(attack, *one) for attack in attacks]
                for one in _held_out(samples, weights, held, threat)
            ]
            for weights in samples.repairs(fitted, settings)
        ]
        for fitted, held in samples.split.folds
    ]
    found = []
    for own, truth, drawn in zip(
        np.mean(measured, axis=0).swapaxes(0, 1), samples.truths, samples.split.attack, strict=True
    ):
        leakages, reliabilities = own[np.arange(len(own)), own[..., 0].argmax(axis=1)].T
        if not samples.embedded.classifies:  # fewer dimensions never tell more, so a dip is noise
            leakages = isotonic_regression(leakages, increasing=False).x
        reach = metrics.smallest_passable(truth)
        times = max(1, threat.max_queries / drawn.size) if threat.max_queries else math.inf
        # Once an audit sees a leak, it allows for what more queries would add.
        bounds = [
            projected(leakage + _LUCK * reach, 1 / len(drawn), reliability, times if leakage > reach else 1)
            for leakage, reliability in zip(leakages.clip(0), reliabilities, strict=True)
        ]
        found.append(np.stack([leakages, np.minimum(bounds, 1)], axis=1))
    return np.max(found, axis=0)


def allowed_leakage(truth: np.ndarray, limit: float) -> float:
    """The most that a repair may leave and still pass, however many queries are made."""
    reach = metrics.smallest_passable(truth)
    return min(reach, limit - _LUCK * reach)


def _held_out(
    samples: Samples, weights: Transport, held: np.ndarray, threat: ThreatModel
) -> Iterator[Attacked]:
    """The `held` strangers attack a classifier's people. For an embedding model, they are enrolled and attacked."""
    for values, truth, drawn in zip(
        samples.strangers.values, samples.truths, samples.split.attack, strict=True
    ):
        groups = [held[values[held] == value][:ATTACK_PHOTOS] for value in range(len(drawn))]
        enrolment = None
        if samples.embedded.classifies:
            drawn = np.stack([group[: min(map(len, groups))] for group in groups])
        else:
            people = np.concatenate(groups)
            enrolment = Enrolment(applied(weights, samples.rows[people]), np.arange(len(people)))
            truth = values[people]
        trial, queries = _attacked(
            applied(weights, samples.rows[drawn.ravel()]), len(drawn), enrolment, truth
        )
        yield trial, queries.capped(threat.max_queries)


def _attacked(outputs: np.ndarray, values: int, enrolment: Enrolment | None, truth: np.ndarray) -> Attacked:
    """`outputs` are those of the attacker's photos, value by value."""
    answers = (
        Answers(enrolment.scores(outputs), (unit(outputs), enrolment.templates))
        if enrolment
        else Answers(outputs)
    )
    return Trial("", [""] * values, answers, truth), Queries(np.arange(len(outputs)).reshape(values, -1))


def _accuracy(attack: Attack, trial: Trial, queries: Queries) -> float:
    """Of the attack or its opposite, whichever is higher."""
    return max(
        metrics.balanced_accuracy(metrics.leaders(trial.scores(one, queries), trial.present), trial.truth)
        for one in (attack, attack.negated())
    )


def _measured(attack: Attack, trial: Trial, queries: Queries) -> tuple[float, float]:
    chance = 1 / trial.present.sum()
    return (_accuracy(attack, trial, queries) - chance) / (1 - chance), trial.reliability(attack, queries)


def growth(samples: Samples, setting: tuple[int, float]) -> dict[str, list[Point]]:
    """By attribute, the leak of a fit to half of the strangers, against the attacker's photos from the other half."""
    embedded, strangers, split = samples.embedded, samples.strangers, samples.split
    fitted, held = by_person(strangers, np.concatenate([split.repair, split.attacked]), 2)
    (weights,) = samples.repairs(fitted, [setting])
    enrolment = embedded.target(weights).enrolment
    views = ("embedding", "logits") if enrolment else ("logits",)
    attacks = [a for view in views for a in attacks_for(view, False, True) if not (a.joint and enrolment)]

    def curve(values: np.ndarray, truth: np.ndarray) -> Iterator[Point]:
        groups = [held[values[held] == value] for value in range(values.max() + 1)]
        most = min(max(map(len, groups)), _MOST_PHOTOS // len(groups))
        for photos in (*(step for step in _STEPS if step < most), most):
            # A rarer value's photos are repeated, so that it weighs as much as the others.
            rows = samples.rows[np.concatenate([np.resize(group, photos) for group in groups])]
            attacked = _attacked(applied(weights, rows), len(groups), enrolment, truth)
            yield Point(x=photos, accuracy=max(_accuracy(attack, *attacked) for attack in attacks))

    every = zip(strangers.attributes, strangers.values, samples.truths, strict=True)
    return {attribute.name: list(curve(values, truth)) for attribute, values, truth in every}
