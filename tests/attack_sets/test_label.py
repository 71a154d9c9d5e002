import numpy as np
import pytest

from faceaudit.attack_sets.label import consensus, label_classes
from faceaudit.errors import InputError
from tests.attack_sets.samples import BLUE, COLOUR_FILTER, PURPLE, RED, paint


@pytest.fixture
def classes(tmp_path):
    people = {"=ann": [RED] * 2, "bob": [BLUE] * 3 + [RED], "mixed": [RED, RED, BLUE], "unsure": [PURPLE]}
    for name, colours in people.items():
        for index, colour in enumerate(colours):
            paint(tmp_path / f"ids/{name}/{index}.png", colour)
    (tmp_path / "ids/empty").mkdir()
    return tmp_path / "ids"


def test_inconsistent_classes_stay_blank_and_the_table_is_private_and_marked(classes, tmp_path):
    (summary,) = label_classes(classes, attribute="gender", out=tmp_path / "labels.csv", **COLOUR_FILTER)
    assert (summary.counts, summary.blank) == ({"female": 1, "male": 1}, 3)
    assert (tmp_path / "labels.csv").read_text().splitlines() == [
        "class,gender,gender_agreement,source",
        "'=ann,female,1.00,model-labelled",
        "bob,male,0.75,model-labelled",
        "empty,,0.00,model-labelled",
        "mixed,,0.67,model-labelled",
        "unsure,,1.00,model-labelled",
    ]
    assert (tmp_path / "labels.csv").stat().st_mode & 0o077 == 0


def test_a_reviewed_table_is_replaced_only_when_asked(classes, tmp_path):
    (table := tmp_path / "labels.csv").write_text("reviewed")
    with pytest.raises(InputError, match="--overwrite"):
        label_classes(classes, attribute="gender", out=table, **COLOUR_FILTER)
    with pytest.raises(InputError, match="No class's photos agree"):
        label_classes(
            classes, attribute="gender", out=table, overwrite=True, threshold=0.9999, **COLOUR_FILTER
        )
    assert table.read_text() == "reviewed"
    label_classes(
        classes, attribute="tint", out=table, overwrite=True, **COLOUR_FILTER | {"filter_values": "red,blue"}
    )
    assert "bob,blue" in table.read_text()


def test_the_seed_chooses_among_a_classs_photos(tmp_path, monkeypatch):
    monkeypatch.setattr("faceaudit.attack_sets.label.PHOTOS_PER_CLASS", 1)
    for index, colour in enumerate([RED, BLUE]):
        paint(tmp_path / f"ids/ann/{index}.png", colour)
    given = COLOUR_FILTER | {"attribute": "gender"}
    drawn = [
        label_classes(tmp_path / "ids", out=tmp_path / f"{seed}", seed=seed, **given) for seed in range(4)
    ]
    assert {summary.counts["male"] for (summary,) in drawn} == {0, 1}


def test_a_value_that_was_not_asked_about_counts_against_the_leader():
    assert consensus(np.array([[0.9, 0.0], [0.45, 0.0]]), 0.6) == (None, 0.5)
