import pytest

from faceaudit import InputError
from faceaudit.data.output import write_table
from faceaudit.data.photo_labels import read_photo_labels
from faceaudit.data.tables import read_table

CLEAN = "class,Hair Color\nZoë,blond\nÅsa,black\n"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", " , ").encode(),
        CLEAN.replace("\n", ",,\n").encode(),
        CLEAN.replace("\n", "\n\n,\n").encode(),
        f"sep=,\n{CLEAN}".encode(),
        f"Hair color, by class\n\n{CLEAN}".encode(),
        f"hair_color;\n;\n{CLEAN.replace(',', ';')}".encode(),
        f"{CLEAN}# checked twice\n".encode(),
        CLEAN.replace("\nÅ", "\nclass,Hair Color\nÅ").encode(),
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    table = read_table(tmp_path / "t.csv", ["hair_color", "class"])
    assert (table.columns, table.rows) == (["class", "hair_color"], [["Zoë", "blond"], ["Åsa", "black"]])


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"PK\x03\x04", "Save it as CSV"),
        (b"class,hair_color\n", "no rows"),
        (b"0,blond\n", "no column named"),
        (b'class,hair_color\n0,"blond\n1,black\n', "quotation marks"),
        (b"class,hair_color\n0,blond\n1,black,x\n", "line 3"),
    ],
)
def test_an_unusable_table_names_the_cause(tmp_path, saved, cause):
    (tmp_path / "t.csv").write_bytes(saved)
    with pytest.raises(InputError, match=cause):
        read_table(tmp_path / "t.csv", ["hair_color"])


def test_a_short_utf_8_file_is_not_taken_for_another_encoding(tmp_path):
    (tmp_path / "t.csv").write_text("file,x\na.png,−1.5\n", encoding="utf-8")
    assert read_table(tmp_path / "t.csv", ["file"]).rows == [["a.png", "−1.5"]]


def test_names_never_become_formulas_and_read_back_whole(tmp_path):
    write_table(tmp_path / "t.csv", ["class", "x"], [["=1+1", -0.5], ["@home", "-2"], ["-a", "+"]])
    assert (tmp_path / "t.csv").read_text() == "class,x\n'=1+1,-0.5\n'@home,-2\n'-a,'+\n"
    assert read_table(tmp_path / "t.csv", ["class"]).column("class") == ["=1+1", "@home", "-a"]


def photos(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def test_celebas_flags_become_values(tmp_path):
    (tmp_path / "attr.txt").write_text(
        "2\nBlack_Hair Blond_Hair Brown_Hair Eyeglasses Gray_Hair Male \n"
        "000001.jpg -1  1 -1  1 -1 -1\n000002.jpg  1 -1  1 -1 -1  1\n"
    )
    labels = read_photo_labels(
        tmp_path / "attr.txt", photos(tmp_path / "p", "000001.png", "000002.png"), ["gender"]
    )
    assert labels.columns["gender"] == ["female", "male"]
    assert labels.columns["eyeglasses"] == ["eyeglasses", "no_eyeglasses"]
    assert labels.columns["hair_color"] == ["blond", ""]


def test_fairfaces_two_folders_are_not_confused(tmp_path):
    (tmp_path / "t.csv").write_text("file,gender\ntrain/1.jpg,Male\nval/1.jpg,Female\n")
    labels = read_photo_labels(tmp_path / "t.csv", photos(tmp_path / "val", "1.jpg"), ["gender"])
    assert (labels.columns["gender"], labels.missing) == (["Female"], 1)


@pytest.mark.parametrize(
    ("rows", "folder", "names"),
    [
        (["train/1.jpg"], "val", ["1.jpg"]),
        (["train/1.jpg"], "fairface", ["val/1.jpg"]),
        (["train/a/1.jpg"], "fairface", ["val/a/1.jpg"]),
        (["train/1.jpg", "train/2.jpg", "train/3.jpg"], "photos", ["1.jpg"]),
        (["val/1.jpg"], "photos", ["1.jpg", "2.jpg", "3.jpg"]),
    ],
)
def test_a_row_of_another_folder_attaches_to_no_photo(tmp_path, rows, folder, names):
    write_table(tmp_path / "t.csv", ["file", "gender"], [(row, "Male") for row in rows])
    with pytest.raises(InputError, match="name the folder as its rows do"):
        read_photo_labels(tmp_path / "t.csv", photos(tmp_path / folder, *names), ["gender"])
