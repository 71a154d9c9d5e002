import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from faceaudit.redaction.methods.k_same import clusters


@settings(max_examples=80)
@given(st.lists(st.integers(1, 7), min_size=2, max_size=9), st.data())
def test_every_group_has_k_different_people_each_once(photos, data):
    k = data.draw(st.integers(2, len(photos)))
    person = np.repeat(np.arange(len(photos)), photos)
    faces = (person[:, None] + np.random.default_rng(0).normal(0, 0.1, (len(person), 3))).astype("f4")
    groups, group_of = clusters(faces, person, k)
    assert all(len(set(person[group])) == len(group) >= k for group in groups)
    assert all(face in groups[group] for face, group in enumerate(group_of))


def test_similar_faces_are_grouped():
    groups, _ = clusters(np.float32([[0], [100], [1], [101]]), np.arange(4), 2)
    assert sorted(map(sorted, groups)) == [[0, 2], [1, 3]]
