from pathlib import Path

import numpy as np

from faceaudit.audits.reidentification.split import GalleryProbeSplit
from faceaudit.redaction.methods.filters import pixelate
from faceaudit.regions.frames import Frame
from faceaudit.regions.merging import merged
from faceaudit.regions.region import Face
from tests.people import pattern


def test_many_mosaics_of_a_moving_face_give_much_of_it_back():
    rng = np.random.default_rng(0)
    scene = (0.5 * pattern(rng, 8, 200) + 0.5 * pattern(rng, 22, 200)).astype(np.uint8)
    crops = [np.roll(scene, shift, (0, 1)) for shift in [(0, 0), *map(tuple, rng.integers(-6, 7, (23, 2)))]]
    for crop in crops:
        crop[48:152, 48:152] = pixelate(crop[48:152, 48:152], 8)
    single, many = (
        np.abs(found.astype(int) - scene)[64:136, 64:136].mean()
        for found in (crops[0], merged(crops, (52, 52, 148, 148)))
    )
    assert many < 0.6 * single


def test_a_track_counts_once_and_its_frames_are_pooled():
    def frame(person, others=()):
        return Frame(Path(), [Face((0, 0, 9, 9), person)], (9, 9), others=others)

    split = GalleryProbeSplit([frame("a"), frame("b")], [frame("a", [frame("a")] * 3), frame("b")])
    ranks = split.ranks(np.array([[0, 0.1], [0.5, 0], [0.5, 0], [0, 0.1], [0, 1]]), "face")
    assert {way: one.hits().tolist() for way, one in ranks.items()} == {
        (): [0, 1],
        ("pooled",): [1, 1],
        ("merged",): [0, 1],
        ("track",): [1, 1],
    }
