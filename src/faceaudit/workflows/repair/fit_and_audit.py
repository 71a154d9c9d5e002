"""Choosing and fitting a repair, and auditing it so that the audit does not flatter it."""

from dataclasses import dataclass

import numpy as np

from faceaudit.attack_sets.class_labels import Labels
from faceaudit.attack_sets.read import AttackSet
from faceaudit.audits.attributes.controls.repair_cost import losses, repair_cost
from faceaudit.audits.attributes.measure import ThreatModel, measure
from faceaudit.defences.choice import candidates, choose, strangers_needed
from faceaudit.defences.linking import linked
from faceaudit.execution.progress import note
from faceaudit.models.transport import Transport, applied
from faceaudit.results.attack_id import OUTSIDE
from faceaudit.results.findings import RepairSummary, Setting
from faceaudit.results.gate import Gate
from faceaudit.results.result import Result
from faceaudit.results.verdict import grouped
from faceaudit.workflows.repair.forecast import allowed_leakage, forecast, growth
from faceaudit.workflows.repair.samples import Samples

_MORE_QUERIES = (
    "A repair attacks with few photos, to leave most for the fit. State your service's cap with --max-queries, or "
    "audit a written model with `faceaudit infer` and a larger attack set of other strangers."
)


@dataclass(frozen=True)
class Aim:
    max_leakage: float | None
    max_loss: float
    setting: int | None  # the user's own choice, counted from 1


def fit_and_audit(
    samples: Samples, table: Labels, threat: ThreatModel, labelled_only: bool, aim: Aim
) -> tuple[Result, Result, Transport]:
    """The audits before and after, not yet judged, and the repair."""
    embedded, split = samples.embedded, samples.split
    note("Trying the settings.")
    settings = candidates(samples.width, embedded.classifies)
    repairs = samples.repairs(split.repair, settings)
    original, *recognised = map(samples.recognition, [None, *repairs])
    tried = [
        Setting(
            dimensions=dimensions,
            contrast=contrast,
            leakage=leakage,
            lowest_limit=lowest_limit,
            rank1=own[0].rank1,
            affordable=not any(losses(original, own, aim.max_loss)),
        )
        for (dimensions, contrast), (leakage, lowest_limit), own in zip(
            settings, forecast(samples, settings, threat.max_queries), recognised, strict=True
        )
    ]
    chosen = aim.setting - 1 if aim.setting else choose(tried, aim.max_leakage, original[0].rank1)
    weights = repairs[chosen]

    note("Auditing the model before and after.")
    targets = [embedded.target(one) for one in (None, weights)]
    before, after = (
        measure(one, _attack_sets(samples), table, threat, labelled_only, Gate(), samples.seed).result
        for one in targets
    )
    queried = samples.rows[split.attacked]
    old, new = (target.enrolment for target in targets)
    summary = RepairSummary(
        written=None,
        dimensions=tried[chosen].dimensions,
        setting=chosen + 1,
        strangers=len(split.repair),
        tried=tried,
        before=[
            ruling.worst.model_copy(update={"view": ruling.view, "gated": ruling.gated})
            for ruling in grouped(before)
        ],
        recognition_before=original,
        recognition_after=recognised[chosen],
        max_loss=aim.max_loss,
        growth=growth(samples, settings[chosen]),
        strangers_needed=_needed(samples, tried[chosen].leakage, aim.max_leakage),
        linked=linked((queried, applied(weights, queried)), (old.templates, new.templates))
        if old and new
        else None,
    )
    variants = () if embedded.classifies else (OUTSIDE,)
    findings = [f.model_copy(update={"attack": f.attack.having(*variants)}) for f in after.findings]
    controls = [
        control.model_copy(update={"remedy": _MORE_QUERIES}) if control.name == "queries" else control
        for control in (*after.controls, repair_cost(summary))
    ]
    after = after.model_copy(update={"findings": findings, "controls": controls, "repair": summary})
    return before, after, weights


def _attack_sets(samples: Samples) -> list[AttackSet]:
    strangers = samples.strangers
    photos = np.array(strangers.photos)
    return [
        AttackSet(one.name, strangers.folder, one.values, photos[drawn.T].tolist(), paired=False, left_out=0)
        for one, drawn in zip(strangers.attributes, samples.split.attack, strict=True)
    ]


def _needed(samples: Samples, leakage: float, limit: float | None) -> int | None:
    """Photos of each value with which the setting should pass. What a classifier leaks does not hang on them."""
    if limit is None or samples.embedded.classifies:
        return None
    rarest = min(np.bincount(values[values >= 0]).min() for values in samples.strangers.values)
    return strangers_needed(rarest, leakage, min(allowed_leakage(truth, limit) for truth in samples.truths))
