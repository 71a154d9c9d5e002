import pytest

from faceaudit.errors import InputError
from faceaudit.faces.boxes import read_boxes
from tests.redaction.people import portrait, write


@pytest.fixture
def read(tmp_path):
    for folder in ("ids", "ids-test"):
        write(tmp_path / folder / "ann/1.png", portrait(0, 0))

    def read(text):
        (tmp_path / "boxes.csv").write_text(text)
        table = read_boxes(tmp_path / "boxes.csv", [tmp_path / "ids", tmp_path / "ids-test"])
        return {path.parts[-3]: [face.box for face in table.of(path, 48, 48)] for path in table.faces}

    return read


def test_a_leading_folder_keeps_equal_names_apart(read):
    found = read("file,x1,y1,x2,y2\nids/ann/1.png,1,2,30,40\nids-test\\ann\\1.png,5,6,30,40\n")
    assert found == {"ids": [(1, 2, 30, 40)], "ids-test": [(5, 6, 30, 40)]}


def test_a_spreadsheets_decimal_commas(read):
    assert read("File;X1;Y1;X2;Y2\nann/1.png;1,5;2;30;40,25\n")["ids"] == [(1.5, 2, 30, 40.25)]


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ("30,30,10,10", "not a width and height"),
        ("0.1,0.1,0.9,0.9", "shares of the picture"),
        ("1,2,nan,40", "not a box"),
        ("1,2,,40", "not four numbers"),
        ('"1,200",2,1300,40', "may be thousands"),
        ("100,100,200,200", "outside"),
    ],
)
def test_a_box_that_would_cover_nothing_is_refused(read, box, cause):
    with pytest.raises(InputError, match=cause):
        read(f"file,x1,y1,x2,y2\nann/1.png,{box}\n")


def test_thousands_are_never_read_as_a_sliver_at_the_edge(tmp_path):
    write(tmp_path / "in/a.png", portrait(0, 0))
    (tmp_path / "b.csv").write_text("file;x1;y1;x2;y2\na.png;1.200;100;2.500;900\n")
    with pytest.raises(InputError, match=r"line 2: `2\.500` may be thousands"):
        read_boxes(tmp_path / "b.csv", [tmp_path / "in"])
