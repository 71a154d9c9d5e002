import numpy as np
import pytest

from faceaudit.audits.attributes.controls.strangers import listed
from faceaudit.recognition.gallery import unit
from faceaudit.targets.enrolment import Enrolment
from faceaudit.targets.sure_matches import sure_matches


def test_strangers_from_a_group_that_few_members_belong_to_are_not_taken_for_them():
    """As with dlib's recogniser, all embeddings share one direction, and a rare group shares another."""
    rng = np.random.default_rng(0)
    shared, rare = unit(rng.normal(size=(2, 128)))

    def people(count, of_group):
        own = unit(rng.normal(size=(count, 128)))
        own[:of_group] = 0.8 * own[:of_group] + 1.6 * rare
        return 3 * shared + own

    def photos(faces):
        return np.float32(faces + 0.5 * unit(rng.normal(size=faces.shape)))

    members, classes = people(300, 2), np.arange(300)
    enrolment, known = Enrolment(photos(members), classes), photos(members)

    def matched(shown):
        cosines = enrolment.match_scores(shown).max(axis=1), enrolment.match_scores(known)
        return sure_matches(enrolment.scores(shown), enrolment.scores(known), classes, cosines)

    assert not matched(photos(people(200, 30)))[0].any()
    own, usual = matched(photos(members))
    assert own.mean() > 0.3 > 0.05 > usual


@pytest.mark.parametrize(
    ("file", "people", "named"),
    [
        ("0123.png", ["012", "Ann"], True),
        ("planning.png", ["Ann"], True),
        ("012_1.png", ["012"], False),
        ("AnnLee2.png", ["ann_lee"], False),
        ("Ann Lee/1.png", ["Ann-Lee"], False),
        ("Al_B_1.png", ["Al B"], False),
    ],
)
def test_suspect_files_are_listed_but_name_none_of_the_models_people(tmp_path, file, people, named):
    for path in (tmp_path / "female/0.png", suspect := tmp_path / "male" / file):
        path.parent.mkdir(parents=True)
        path.touch()
    said = listed([suspect], tmp_path, people)
    assert said == f"male/{file}" if named else said.startswith("pictures 2 of the set")
