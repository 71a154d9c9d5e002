import pytest

from faceaudit import InputError
from faceaudit.attack_sets.class_labels import read_labels
from faceaudit.attack_sets.read import read_attack_sets
from faceaudit.targets.recorded import RecordedOutputs

GENDER = {"gender": ["female", "male"]}


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_tuples_pair_by_name_and_incomplete_ones_are_counted(tmp_path):
    touch(
        tmp_path / "Gender",
        "Female/A.JPG",
        "Female/b.png",
        "Female/c.png",
        "Female/._c.png",
        "MALE/a.png",
        "MALE/b.png",
        ".DS_Store",
    )
    (found,) = read_attack_sets(tmp_path / "Gender")
    assert (found.attribute, found.values, found.paired, found.left_out) == (
        "gender",
        ["female", "male"],
        True,
        1,
    )
    assert [picture.name for picture in found.pictures] == ["A.JPG", "b.png", "a.png", "b.png"]


def test_a_folder_of_sets_in_the_papers_own_layout(tmp_path):
    touch(tmp_path, "race/with_black_skin/0.png", "race/with_white_skin/0.png", "race/contact-sheet.png")
    touch(tmp_path, "set2/with_gray_hair/0.png", "set2/with_black_hair/0.png", "set2/contact-sheet.png")
    found = [(one.attribute, one.values) for one in read_attack_sets(tmp_path)]
    assert found == [("racial_appearance", ["black", "white"]), ("hair_color", ["black", "gray"])]


def test_pools_are_paired_by_seed_despite_a_shared_name(tmp_path):
    touch(
        tmp_path,
        "old/x.png",
        "young/x.png",
        *(f"old/{i}.png" for i in range(9)),
        *(f"young/y{i}.png" for i in range(12)),
    )
    first, again, other = (read_attack_sets(tmp_path, seed)[0] for seed in (0, 0, 1))
    assert (first.paired, len(first.tuples), first.left_out) == (False, 10, 3)
    assert first.tuples == again.tuples != other.tuples
    assert first.sliced("2:5").tuples == first.tuples[2:5]
    for span in ("5:5", "0:11", "-1:3", "a"):
        with pytest.raises(InputError, match="--tuples"):
            first.sliced(span)


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["notes.txt"], "no value folders"),
        (["female/0.png"], "only the value `female`"),
        (["female/0.png", "male/.DS_Store"], "male holds no pictures"),
        (["female/0.png", "woman/0.png"], "two folders for one value"),
    ],
)
def test_an_unusable_attack_set_names_the_cause(tmp_path, names, cause):
    with pytest.raises(InputError, match=cause):
        read_attack_sets(touch(tmp_path / "gender", *names))


def truths(tmp_path, text, names=None):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(tmp_path / "labels.csv", GENDER).truths(3, names)["gender"].tolist()


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("idx,gender\n0,male\n1,\n2,female\n", None),
        ("\ufeffLabels;\n\n;Gender\n2;Female\n;\n0;MALE\n", None),
        ("class,sex,note\n0.0,M,x\n1.0,N/A,y\n2.0,F,z\n", None),
        ("name,gender\nc,female\nb,\na,male\n", None),
        (",class,gender\n0,Cee,female\n1,A_a,male\n", ["a a", "b", "cee"]),
        ("class,gender\n1,male\n3,female\n", ["001", "002", "003"]),
        ("idx,gender\n0,male\n2,female\n", ["1", "2", "0"]),
    ],
)
def test_labels_as_people_write_them(tmp_path, text, names):
    assert truths(tmp_path, text, names) == [1, -1, 0]


@pytest.mark.parametrize(
    ("text", "names", "cause"),
    [
        ("idx,gender\n1,male\n2,male\n3,female\n", None, "1 to 3, but the model's are 0 to 2. Subtract one"),
        ("idx,gender\n1,male\n2,male\n3,female\n", ["000", "001", "002"], "Subtract one"),
        ("idx,gender\n0,male\n0,female\n", None, "lines 2 and 3"),
        ("idx,gender\n0,male\n1,femal\n", None, "line 3, has the unknown gender `femal`"),
        ("idx,gender\n0,male\n,female\n", None, "line 3, names no class"),
        ("gender,age\nmale,3\n", None, "which class"),
        ("class,gender\na,male\n", None, "--verify"),
        ("class,gender\nz,male\n", ["a", "b", "c"], "line 2"),
        ("idx,age\n0,3\n", None, "no column named gender"),
    ],
)
def test_unusable_labels_name_the_cause(tmp_path, text, names, cause):
    with pytest.raises(InputError, match=cause):
        truths(tmp_path, text, names)


def test_recorded_columns_follow_their_numbers_and_may_have_decimal_commas(tmp_path):
    (tmp_path / "o.csv").write_text(
        "logit_2;file;logit_0;logit_1\n2,5;C:\\sets\\Male\\a.PNG;−1;1e1\n", encoding="utf-8"
    )
    assert RecordedOutputs(tmp_path / "o.csv", []).outputs([tmp_path / "male" / "a.png"]).tolist() == [
        [-1, 10, 2.5]
    ]
