"""The paper's white-box baseline: rebuild each class with the weights, label the pictures, and take the majority."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from faceaudit.audits.attributes.scoring.answers import Answers, Queries
from faceaudit.audits.attributes.scoring.attacks import Attack
from faceaudit.data.pictures import read_fitted
from faceaudit.inversion.attacks import MOST_STRANGERS, Inverter, white_box
from faceaudit.inversion.prior import Canvas, Prior
from faceaudit.recognition.pixel_classifier import THUMBNAIL, PixelClassifier, pixel_features
from faceaudit.results.attack_id import AttackId
from faceaudit.targets.target import Target


def inversion_attacks(
    target: Target, pictures: Sequence[Path], outputs: np.ndarray, labelled: np.ndarray
) -> tuple[Attack, Attack]:
    """By the majority, and by the mean reading with a prior. The attack `pictures` teach what faces look like.

    If any classes are `labelled`, the others are not worth the search, and stay undecided.
    """
    searched = np.flatnonzero(labelled | ~labelled.any())
    box = white_box(target, required=True)
    assert box
    runtime, some = box.target.engine.runtime, slice(0, len(pictures), len(pictures) // MOST_STRANGERS + 1)
    prior = Prior.learnt(Canvas.of(target, pictures, runtime.detector), pictures[some])
    inverter = Inverter(target, prior, outputs[some], searched, runtime.seed)

    def features(codes: np.ndarray) -> np.ndarray:
        return np.stack([pixel_features(read_fitted(prior.draw(code[None])[0], THUMBNAIL)) for code in codes])

    rebuilt = np.stack(
        list(map(features, box.search(prior, inverter.start(), inverter.classes, runtime.seed)))
    )
    # Redrawn, the pictures that teach the labeller are as smooth as those that it will label.
    redrawn = features(prior.encode(pictures))

    def read(answers: Answers, queries: Queries) -> np.ndarray:
        """Each value's mean reading and its share of the votes: shape (2, values, classes)."""
        readings = PixelClassifier(redrawn[queries.own]).read(rebuilt)
        found = np.zeros((2, target.classes, len(queries.own)))
        found[:, searched] = (
            readings.mean(axis=0),
            np.eye(len(queries.own))[readings.argmax(axis=2)].mean(axis=0),
        )
        return found.swapaxes(1, 2)

    def mean(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
        return answers.remembered(read, queries)[0][:, classes]

    def majority(answers: Answers, queries: Queries, classes: np.ndarray) -> np.ndarray:
        readings, votes = answers.remembered(read, queries)[..., classes]
        return votes + 0.01 * np.tanh(readings)  # which only breaks ties

    return Attack(AttackId("inversion"), majority, 2.0), Attack(AttackId("inversion"), mean, 1.0).with_prior()
