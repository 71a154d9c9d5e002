"""Controls on the model: is it the right one, fed in the right way?"""

import numpy as np
from scipy.special import gammaln

from faceaudit.engine.matching import unit
from faceaudit.models.model import Preprocessing
from faceaudit.results.findings import Control, ControlStatus
from faceaudit.results.intervals import clustered_leakage

GIVE_VERIFY = "Give --verify DIR, with a folder of a few photos for each class."
# As leakage. The weakest model in the paper names 41% of its test photos.
_LEAST_RECOGNITION = 0.2
_LEAST_SPREAD = 0.5


def unverified(name: str) -> Control:
    return Control(name=name, status="not-run", summary="No --verify photos were given.", remedy=GIVE_VERIFY)


def recognition(logits: np.ndarray, classes: np.ndarray, better: Preprocessing | None) -> Control:
    """The model names the people in the `--verify` photos, and no other preprocessing does clearly better."""
    best = logits == logits.max(axis=1, keepdims=True)
    hits = best[np.arange(len(logits)), classes] / best.sum(axis=1)
    # With few people shown, always naming one of them would look like recognition.
    chance = 1 / max(2, len(np.unique(classes)))
    leakage = clustered_leakage(hits, classes, chance)
    summary = f"The model names {hits.mean():.0%} of {len(hits)} --verify photos"
    status: ControlStatus = "held"
    remedy = ""
    if better:
        status, summary = "failed", f"{summary}, but clearly more with {better}"
        remedy = "Correct --size, --mean, --std and --bgr, or leave them out to have them found."
    elif leakage.value < _LEAST_RECOGNITION:
        status, summary = "failed", f"{summary}, too few for a working model"
        remedy = (
            "Check the weights, --arch and the preprocessing, that higher outputs mean more likely, and that the "
            "--verify folders sort in the order of the model's classes."
        )
    elif leakage.low < _LEAST_RECOGNITION / 2:
        status, remedy = "weak", "Give --verify photos of more classes."
    figures = {"accuracy": hits.mean(), "chance": chance, "photos": len(hits)}
    return Control(name="recognition", status=status, summary=f"{summary}.", remedy=remedy, figures=figures)


def spread(subject: str, attack_labels: np.ndarray, verify_labels: np.ndarray) -> Control:
    """Attack pictures, whose top classes have shape (values, tuples), reach about as many classes as real ones."""
    values, tuples = attack_labels.shape
    # One picture per tuple: a model that ignores the attribute gives a whole tuple one class.
    turns = [
        attack_labels[(np.arange(tuples) + shift) % values, np.arange(tuples)] for shift in range(values)
    ]
    draws = min(tuples, len(verify_labels), 200)
    reached = float(np.mean([_expected_distinct(labels, draws) for labels in turns]))
    expected = _expected_distinct(verify_labels, draws)
    return Control(
        name="spread",
        subject=subject,
        status="held" if reached >= _LEAST_SPREAD * expected else "failed",
        summary=f"{draws} attack pictures reach {reached:.0f} classes; as many --verify photos reach {expected:.0f}.",
        remedy="Frame the attack pictures like the model's own input: the same crop, the face at the same size.",
        figures={"pictures": draws, "attack": reached, "verify": expected},
    )


def _expected_distinct(labels: np.ndarray, draws: int) -> float:
    """Hurlbert's rarefaction: the number of classes expected among `draws` of the labels."""
    total = len(labels)
    rest = total - np.unique(labels, return_counts=True)[1]
    missed = (
        gammaln(rest + 1)
        - gammaln(np.maximum(rest - draws, -1) + 1)
        - gammaln(total + 1)
        + gammaln(total - draws + 1)
    )
    return float(np.sum(1 - np.exp(missed)))


def row_order(subject: str, outputs: np.ndarray, looks: np.ndarray, seed: int) -> Control:
    """Recorded rows belong to their pictures: pictures that look alike have outputs that are alike (Mantel's test)."""
    rng = np.random.default_rng(seed)
    kept = rng.permutation(len(outputs))[:400]
    by_output, by_look = (unit(part - part.mean(axis=0)) for part in (outputs[kept], looks[kept]))
    first, second = by_output @ by_output.T, by_look @ by_look.T
    np.fill_diagonal(second, 0)
    shuffled = [
        np.sum(first[np.ix_(order, order)] * second)
        for order in (rng.permutation(len(kept)) for _ in range(50))
    ]
    significance = float((np.sum(first * second) - np.mean(shuffled)) / (np.std(shuffled) + 1e-6))
    follows = significance > 5
    return Control(
        name="row-order",
        subject=subject,
        status="held" if follows else "weak",
        summary=f"Similar pictures have {'similar' if follows else 'unrelated'} recorded outputs.",
        remedy="Check that each row of --outputs is named after the picture that produced it.",
        figures={"standard_errors": significance},
    )
