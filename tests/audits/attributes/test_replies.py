"""Replies that do not depend on the picture."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax

from faceaudit.audits.attributes.controls.replies import replies
from faceaudit.targets.outputs import as_logits

RNG = np.random.default_rng(0)
LOGITS, HEALTHY = (3 * RNG.normal(size=(2, 200, 12)) @ RNG.normal(size=(12, 60)) / 12**0.5).astype("f")
PIXELS, SCATTERED = RNG.normal(size=(200, 30)), RNG.permutation(200)[:40]
LABELS = np.eye(60)[LOGITS.argmax(axis=1)]
TOP = np.where(np.sort(LOGITS)[:, -5, None] <= LOGITS, softmax(LOGITS, axis=1), 0)


def status(rows, pixels=PIXELS, order=range(200), enrolled=None):
    attribute = SimpleNamespace(
        queries=SimpleNamespace(own=np.arange(200).reshape(2, -1)),
        trial=SimpleNamespace(attribute="a", answers=SimpleNamespace(logits=as_logits(rows.astype("f")))),
        features=pixels,
        attack_set=SimpleNamespace(pictures=[]),
    )
    target = SimpleNamespace(
        may_fall_back=True, verification=True, verified=HEALTHY, answer_order=lambda _: np.array(order),
        enrolled_photos=[] if enrolled is None else range(200), pixel_features=lambda photos: PIXELS[photos],
        enrolment=SimpleNamespace(embeddings=enrolled, person=np.arange(200) // 2),
    )  # fmt: skip
    return replies([attribute], target)[0].status


def changed(rows, where, replacement):
    rows = rows.copy()
    rows[where] = replacement
    return rows


@pytest.mark.parametrize(
    "rows",
    [
        changed(LOGITS, SCATTERED, np.linspace(0, 1, 60)),
        changed(LOGITS, SCATTERED, RNG.normal(0, 0.1, (40, 60))),
        changed(LOGITS, SCATTERED, HEALTHY[np.arange(40) % 3] + RNG.normal(0, 0.01, (40, 60))),
        changed(LOGITS, SCATTERED, LOGITS[SCATTERED - 1]),
        changed(TOP, SCATTERED, TOP[SCATTERED - 1]),
        changed(LOGITS, slice(30, 60), 0),
        changed(LABELS, slice(100), LABELS[0]),
        changed(LABELS, slice(90, 130), LABELS[np.arange(40) % 3]),
        LOGITS[0] + RNG.normal(0, 0.01, (200, 60)),
    ],
    ids=["constant", "jitter", "three", "stale", "stale top-5", "zeros", "one label", "three labels", "all"],
)
def test_a_fallback_bars_a_pass(rows):
    assert status(rows) != "held"


@pytest.mark.parametrize(
    "rows",
    [
        LOGITS, softmax(9 * LOGITS, axis=1), LOGITS[:, :2], LABELS, TOP, TOP.round(2), np.tile(LOGITS[:100], (2, 1)),
        LABELS * (RNG.random((200, 1)) < 0.1), TOP * (RNG.random((200, 1)) < 0.5), np.eye(60)[RNG.zipf(2, 200) % 60],
    ],
    ids=["logits", "sure", "two", "labels", "top-5", "rounded", "blind", "few match", "half match", "favourites"],
)  # fmt: skip
def test_honest_replies_may_repeat(rows):
    assert status(rows) == "held"


def test_copies_of_a_picture_the_order_of_a_recording_and_enrolled_photos():
    assert status(LOGITS[:100].repeat(2, 0), PIXELS[:100].repeat(2, 0)) == "held"
    order, rows = [*SCATTERED, *np.setdiff1d(range(200), SCATTERED)], changed(LABELS, SCATTERED, 0)
    assert (status(rows), status(rows, order=order)) == ("held", "failed")
    assert (
        status(LOGITS, enrolled=HEALTHY) == "held" != status(LOGITS, enrolled=changed(HEALTHY, SCATTERED, 1))
    )
