"""The control on a service's replies: one that does not depend on its picture dilutes the leak."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.audits.attributes.evaluate import Queried
from faceaudit.engine.repeats import alike, coarse, stuck
from faceaudit.results.findings import Control
from faceaudit.targets.outputs import as_logits
from faceaudit.targets.target import Target

_MOST_SHARE, _BROKEN_SHARE = 0.05, 0.2
_UNLIKE = 0.3  # of the usual distance between two pictures' pixels
_MOST_READ = 400
_LEAST_CLASSES = 10  # with fewer, a leak can give a whole folder one answer
_REMEDY = (
    "Make sure that the model itself answers every picture, with no fallback, cache or reload in the way, and ask or "
    "record again."
)


def replies(attributes: list[Queried], target: Target) -> list[Control]:
    if not target.may_fall_back:
        return []
    enrolled = (
        {"enrolled photos": _enrolled(target, target.enrolled_photos)} if target.enrolled_photos else {}
    )
    return [
        _control(one.trial.attribute, {"attack pictures": _attack_pictures(one, target), **enrolled})
        for one in attributes
    ]


def _control(subject: str, suspect: dict[str, np.ndarray]) -> Control:
    """The worst kind of picture decides."""
    role, found = max(suspect.items(), key=lambda kind: kind[1].mean())
    held = found.mean() <= _MOST_SHARE or found.sum() <= 2
    return Control(
        name="replies",
        subject=subject,
        status="held" if held else "weak" if found.mean() < _BROKEN_SHARE else "failed",
        summary=f"{found.sum()} of the {len(found)} {role} got a reply that does not depend on the picture.",
        remedy=_REMEDY,
        figures={"repeated": found.sum(), "pictures": len(found)},
    )


def _attack_pictures(attribute: Queried, target: Target) -> np.ndarray:
    own = attribute.queries.own
    rows = attribute.trial.answers.logits[own.min() : own.max() + 1]
    values, tuples = np.divmod(np.arange(own.size), own.shape[1])
    healthy = as_logits(target.verified[:_MOST_READ].copy()) if target.verification else None
    pairs = alike(rows, healthy)
    # A model that ignores the attribute gives a whole tuple one answer.
    pairs = pairs[(tuples[pairs[:, 0]] != tuples[pairs[:, 1]]) & ~coarse(rows)[pairs[:, 0]]]
    found = _of_unlike_pictures(pairs, attribute.features.reshape(own.size, -1))
    if rows.shape[1] < _LEAST_CLASSES:
        return found
    named = np.where(np.ptp(rows, axis=1) > 0, rows.argmax(axis=1), -1)
    order = target.answer_order(attribute.attack_set.pictures)
    found[order] |= stuck(named[order], values[order])
    return found


def _enrolled(target: Target, photos: Sequence[Path]) -> np.ndarray:
    assert target.enrolment
    person = target.enrolment.person
    pairs = alike(target.enrolment.embeddings)
    pairs = pairs[person[pairs[:, 0]] != person[pairs[:, 1]]]
    found = np.zeros(len(photos), bool)
    if len(pairs):
        # Their pixels are not kept, so a sample says whether these are one photo under several names.
        sample = np.random.default_rng(0).permutation(pairs)[: _MOST_READ // 2]
        read = np.union1d(sample, np.linspace(0, len(photos) - 1, 32, dtype=int))
        features = target.pixel_features([photos[index] for index in read])
        unlike = _of_unlike_pictures(np.searchsorted(read, sample), features)
        found[pairs.ravel()] = 2 * unlike.sum() > len(np.unique(sample))
    return found


def _of_unlike_pictures(pairs: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Which pictures are paired with one that is no copy of them."""
    others = np.random.default_rng(0).permutation(len(features))[:_MOST_READ]
    usual = np.median(np.linalg.norm(features[others] - features[np.roll(others, 1)], axis=1))
    found = np.zeros(len(features), bool)
    for pair in pairs:
        if not found[pair].all() and np.linalg.norm(features[pair[0]] - features[pair[1]]) > _UNLIKE * usual:
            found[pair] = True
    return found
