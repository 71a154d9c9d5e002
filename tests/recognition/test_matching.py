import cv2
import numpy as np
import pytest

from faceaudit.audits.reidentification.attackers import features
from faceaudit.recognition.combined import combined_scores
from faceaudit.recognition.gallery import Gallery
from faceaudit.recognition.matching import correlation, ridge
from faceaudit.recognition.ranks import Ranks
from faceaudit.redaction.methods.filters import black_box, blur, pixelate


def article_ranks(redaction, size):
    """Mahendrakar's experiment: twelve smooth random patterns, of which the eighth is released."""
    grids = [np.random.default_rng(100 + person).normal(0.5, 0.18, (8, 8)) for person in range(12)]
    faces = [cv2.resize(grid, (32, 32), interpolation=cv2.INTER_CUBIC).clip(0, 1) for grid in grids]
    gallery = np.stack([redaction(face, size) for face in faces])
    return Ranks.of(correlation(gallery[7:8], gallery, np.arange(12)), np.array([7]))


@pytest.mark.parametrize(
    ("redaction", "size", "margin"),
    [(pixelate, 8, 0.6709), (pixelate, 16, 0.0054), (blur, 15, 0.7448), (blur, 31, 0.4162)],
)
def test_the_articles_table(redaction, size, margin):
    ranks = article_ranks(redaction, size)
    assert ranks.accuracy == 1
    assert round(float(ranks.margin[0]), 4) == margin


def test_the_articles_black_box_is_a_twelve_way_tie():
    ranks = article_ranks(black_box, None)
    assert (ranks.ahead[0], ranks.tied[0], ranks.margin[0]) == (0, 11, 0)
    assert ranks.accuracy == pytest.approx(1 / 12)


@pytest.mark.parametrize("rows", [5, 50])
def test_both_forms_of_the_regression_recover_a_linear_map(rows):
    rng = np.random.default_rng(0)
    inputs, matrix = rng.normal(size=(rows, 10)).astype("f4"), rng.normal(size=(10, 3)).astype("f4")
    given = (inputs[:2] + inputs[2:4]) / 2
    assert given @ ridge(inputs, inputs @ matrix, 1e-6) == pytest.approx(given @ matrix, abs=1e-2)


@pytest.mark.parametrize("feature", features.FEATURES)
def test_a_mirror_changes_no_feature(feature):
    crops = np.random.default_rng(0).integers(0, 256, (3, features.SIDE, features.SIDE, 3), dtype="u1")
    assert feature(crops[:, :, ::-1]) == pytest.approx(feature(crops), abs=1e-3)
    assert feature(crops[:, ::-1]) != pytest.approx(feature(crops), abs=1e-3)


def test_a_shortlist_names_whom_a_search_of_every_photo_would():
    rng = np.random.default_rng(0)
    faces = rng.normal(size=(2, 2000, 24)).astype(np.float32)
    person = rng.permutation(np.arange(2000).repeat(rng.integers(1, 7, 2000)))
    photos, probes = (
        x + 1.2 * rng.normal(size=x.shape).astype(np.float32) for x in (faces[:, person], faces)
    )
    galleries = [Gallery.enrol(feature, person) for feature in photos]
    exact = 0.6 * galleries[0].by_both(probes[0]) + 0.4 * galleries[1].by_both(probes[1])
    found = combined_scores(galleries, probes, (0.6, 0.4))
    assert 0.01 < np.isclose(found, exact, atol=1e-5).mean() < 0.05
    assert np.mean(found.argmax(axis=1) == exact.argmax(axis=1)) > 0.995
    assert 0.3 < np.mean(exact.argmax(axis=1) == np.arange(2000)) < 0.9
