import json

import pytest

from faceaudit.errors import InputError
from faceaudit.regions.boxes import read_boxes
from tests.people import portrait, write


@pytest.fixture
def read(tmp_path):
    for folder in ("ids", "ids-test"):
        write(tmp_path / folder / "ann/1.png", portrait(0, 0))

    def read(text):
        (tmp_path / "boxes.csv").write_text(text)
        table = read_boxes(tmp_path / "boxes.csv", [tmp_path / "ids", tmp_path / "ids-test"])
        return {path.parts[-3]: [face.box for face in table.of(path, 48, 48)] for path in table.regions}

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
        ("1,2,inf,40", "not a box"),
        ("1,2,nan,40", "not four numbers"),
        ("?,?,?,?", "not four numbers"),
        ("-,-,-,-", "not four numbers"),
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


SAVED = {
    "by R": '"","file","x1","y1","x2","y2","score","keep","track","seconds"\n"1","a.png",1,2,30,40,0.4,NA,NA,NA\n'
    '"2","b.png",NA,NA,NA,NA,NA,NA,NA,NA\n',
    "by pandas": "file,x1,y1,x2,y2,score,keep,track,seconds\na.png,1.0,2.0,30.0,40.0,0.4,0.0,nan,nan\nb.png,,,,,,,,\n",
    "with percentages": "file;x1;y1;x2;y2;score\ra.png;1;2;30;40;40,0 %\rb.png;;;;;",
    "with other headers": "filename,xmin,ymin,xmax,ymax,score\na.png,1,2,30,40,.4\nb.png\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_means_the_same_however_it_was_saved(tmp_path, way):
    for name in ("a.png", "b.png"):
        write(tmp_path / name, portrait(0, 0))
    (tmp_path / "boxes.csv").write_text(SAVED[way])
    table = read_boxes(tmp_path / "boxes.csv", [tmp_path])
    found = {
        path.name: [(f.box, f.score, f.kept, f.track) for f in faces] for path, faces in table.regions.items()
    }
    assert found == {"a.png": [((1, 2, 30, 40), 0.4, False, None)]}
    assert len(table.entries) == 2


def test_a_coco_export_finds_its_pictures_and_covers_a_turned_box(tmp_path):
    for name in ("a.png", "b.png"):
        write(tmp_path / name, portrait(0, 0))
    annotation = {"image_id": 1, "bbox": [20, 10, 10, 30], "attributes": {"rotation": 90.0}}
    export = {"images": [{"id": 1, "file_name": "images/a.png"}], "annotations": [annotation]}
    (tmp_path / "coco.json").write_text(json.dumps(export), "utf-16")
    (face,) = read_boxes(tmp_path / "coco.json", [tmp_path]).regions[tmp_path / "a.png"]
    assert face.box == (10, 20, 40, 30)
