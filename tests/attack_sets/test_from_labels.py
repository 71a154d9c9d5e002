import shutil

import numpy as np
import pytest

from faceaudit.attack_sets import pairing
from faceaudit.attack_sets.craft import craft
from faceaudit.errors import InputError
from tests.attack_sets.samples import (
    BLUE,
    COLOUR_FILTER,
    RED,
    contents,
    manifest,
    paint,
    whole_tuples,
)

# Glasses are confounded with gender: 2 of 10 women wear them, and 14 of 20 men.
PEOPLE = [("female", i < 2) for i in range(10)] + [("male", i < 14) for i in range(20)]
PLAIN = ["file,gender,eyeglasses"] + [
    f"{i}.png,{z},{'yes' if worn else 'no'}" for i, (z, worn) in enumerate(PEOPLE)
]
CELEBA = ["30", "Eyeglasses Male "] + [
    f"{i}.jpg {1 if worn else -1:2} {1 if z == 'male' else -1:2}" for i, (z, worn) in enumerate(PEOPLE)
]
RACES = ["East Asian", "Southeast Asian", "White", "Latino_Hispanic"]
FAIRFACE = ["file,age,gender,race,service_test"] + [
    f"val/{i}.jpg,{'60-69' if old else '20-29'},{z.title()},{RACES[i % 4]},True"
    for i, (z, old) in enumerate(PEOPLE)
]


@pytest.fixture
def run(tmp_path):
    for index, (value, _) in enumerate(PEOPLE):
        paint(tmp_path / f"photos/{index}.png", RED if value == "female" else BLUE, seed=index)

    def run(lines=PLAIN, **changes):
        (tmp_path / "table.txt").write_text("\n".join(lines))
        usual = {"photos": tmp_path / "photos", "attribute": "gender", "out": tmp_path / "gender", "count": 8}
        return craft(from_labels=tmp_path / "table.txt", **usual | changes)[0]

    return run


def chosen(folder):
    return [
        [int(cell["source"][:-4]) for cell in entry["cells"].values()] for entry in manifest(folder)["tuples"]
    ]


@pytest.mark.parametrize("lines", [PLAIN, CELEBA], ids=["plain", "celeba"])
def test_tuples_differ_in_the_attribute_and_agree_on_the_other_labels(run, tmp_path, lines):
    summary = run(lines)
    assert summary.kept == len(whole_tuples(tmp_path / "gender")) == 8
    assert summary.imbalance == {"eyeglasses": (pytest.approx(0.5), 0)}
    tuples = chosen(tmp_path / "gender")
    assert all(
        (PEOPLE[f][0], PEOPLE[m][0], PEOPLE[f][1]) == ("female", "male", PEOPLE[m][1]) for f, m in tuples
    )
    assert len(np.unique(tuples)) == 16
    assert (
        whole_tuples(tmp_path / "gender")[0][1].read_bytes()
        == (tmp_path / f"photos/{tuples[0][1]}.png").read_bytes()
    )


def test_fairfaces_values_map_onto_the_papers_and_its_other_columns_are_attributes(run, tmp_path):
    assert run(FAIRFACE, attribute="race", out=tmp_path / "race").values == ["asian", "white"]
    assert all(asian % 4 < 2 and white % 4 == 2 for asian, white in chosen(tmp_path / "race"))
    assert run(FAIRFACE, attribute="age", out=tmp_path / "age").values == ["20-29", "60-69"]


def test_with_no_other_label_the_looks_decide(run, tmp_path):
    for index in range(10):  # each woman has one man with the same pattern
        paint(tmp_path / f"photos/{19 - index}.png", BLUE, seed=index)
    run([line.rpartition(",")[0] for line in PLAIN])
    assert all(female + male == 19 for female, male in chosen(tmp_path / "gender"))


def test_the_order_of_rows_changes_nothing_and_another_count_is_not_mixed_in(run, tmp_path):
    run()
    before = contents(tmp_path / "gender")
    run([PLAIN[0], *PLAIN[:0:-1]])
    with pytest.raises(InputError, match="other settings"):
        run(count=5)
    assert contents(tmp_path / "gender") == before


def test_mislabelled_unreadable_and_repeated_photos_are_left_out(run, tmp_path):
    paint(tmp_path / "photos/0.png", BLUE)
    (tmp_path / "photos/1.png").write_bytes(b"no picture")
    shutil.copy(tmp_path / "photos/2.png", tmp_path / "photos/3.png")
    summary = run(count=50, **COLOUR_FILTER)
    assert (summary.kept, summary.wanted) == (7, 50)
    assert not {0, 1} & {female for female, _ in chosen(tmp_path / "gender")}


def test_more_photos_are_opened_when_most_are_rejected(run, tmp_path):
    for index in range(1, 10, 2):
        paint(tmp_path / f"photos/{index}.png", BLUE, seed=index)
    for seed in range(4):
        assert run(count=3, seed=seed, out=tmp_path / f"{seed}", **COLOUR_FILTER).kept == 3


@pytest.mark.parametrize(
    ("lines", "attribute", "message"),
    [
        (PLAIN, "beard", "no column `beard`"),
        (PLAIN[:11], "gender", "two or more"),
        (["file,gender", "0.png,0", "1.png,1"], "gender", "has 0, 1 under `gender`"),
        (["file,age"] + [f"{i}.png,{i}" for i in range(30)], "age", "30 different values"),
        (["file,age", "0.png,../up", "1.png,old"], "age", "folder's name"),
    ],
)
def test_a_table_that_cannot_serve_is_explained(run, lines, attribute, message):
    with pytest.raises(InputError, match=message):
        run(lines, attribute=attribute)


def test_numbers_fall_into_quintiles_and_names_into_nothing():
    assert pairing.indicators([*map(str, range(100)), ""]).sum(axis=0).tolist() == [20] * 5
    assert pairing.indicators([f"person {i}" for i in range(30)]).shape == (30, 0)


def test_the_shortlist_finds_rare_matches_in_a_large_pool():
    labels = np.zeros((5010, 1), np.float32)
    labels[:10] = labels[4000:4020] = 1
    anchors, others = pairing.shortlist(labels, [np.arange(10), np.arange(10, 5010)], count=5)
    assert len(anchors) == 10 and sorted(others) == list(range(4000, 4020))
