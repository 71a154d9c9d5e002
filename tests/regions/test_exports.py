"""Every export holds the box 20,10,60,30 of a picture of 200×100."""

import csv
import io
import json

import numpy as np
import pytest

from faceaudit.errors import InputError
from faceaudit.regions.boxes import read_boxes
from tests.people import write

BOX = (20, 10, 60, 30)
PIXELS = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None], (100, 200, 3)).copy()
NAME, LINE, HASH = "my photo (1)", "0 0.2 0.2 0.2 0.2\n", "8e1c3603ad6853b07bca5ae2d1890a17"
UPLOAD = "/data/upload/3/8f3a1c00-my_photo_1.png"
SIZE = {"original_width": 200, "original_height": 100}
PER_CENT = {"x": 10, "y": 10, "width": 20, "height": 20, "rotation": 0}
RECT = {"name": "rect", "x": 20, "y": 10, "width": 40, "height": 20}
VIA_REGIONS = [{"shape_attributes": RECT}]


def table(**cells):
    text = io.StringIO()
    csv.writer(text).writerows([cells, cells.values()])
    return {"t.csv": text.getvalue()}


def named(name):
    return table(file=name, x1=20, y1=10, x2=60, y2=30)


def studio(value):
    task = {
        "data": {"img": UPLOAD},
        "annotations": [{"result": [SIZE | {"value": value}, {"value": {"choices": []}}]}],
    }
    return {"t.json": json.dumps([task])}


def via(shape):
    return table(filename=f"{NAME}.png", region_shape_attributes=json.dumps(shape))


FILE = {"filename": f"{NAME}.png"}
CORNERS = {"xmin": 20, "ymin": 10, "xmax": 60, "ymax": 30}
READ = {
    "TensorFlow": table(**FILE, width=200, height=100, **CORNERS),
    "TensorFlow in shares": table(**FILE, width=200, height=100, xmin=0.1, ymin=0.1, xmax="0.300", ymax="0,300"),
    "corners and the box's size": table(**FILE, **CORNERS, width=40, height=20),
    "corners from zero": table(**FILE, x0=20, y0=10, x1=60, y1=30),
    "corner and size": table(**FILE, left=20, top=10, width=40, height=20),
    "both sizes": table(**FILE, width=200, height=100, xmin=20, ymin=10, w=40, h=20),
    "centre": table(**FILE, x_center=40, y_center=20, width=40, height=20),
    "makesense.ai": table(
        label_name="x", bbox_x=20, bbox_y=10, bbox_width=40, bbox_height=20, image_name=f"{NAME}.png",
        image_width=200, image_height=100,
    ),
    "VIA": via(RECT),
    "VIA's polygon": via({"name": "polygon", "all_points_x": [20, 60, 30], "all_points_y": [15, 10, 30]}),
    "VIA's turned ellipse": via({"name": "ellipse", "cx": 40, "cy": 20, "rx": 10, "ry": 20, "theta": np.pi / 2}),
    "VIA's project": {"t.json": json.dumps({"_via_img_metadata": {"k": FILE | {"regions": VIA_REGIONS}}})},
    "Label Studio": studio(PER_CENT),
    "Label Studio, turned": studio({"x": 30, "y": 10, "width": 10, "height": 40, "rotation": 90}),
    "Label Studio's ellipse": studio({"x": 20, "y": 20, "radiusX": 10, "radiusY": 10}),
    "Label Studio's polygon": studio({"points": [[10, 10], [30, 15], [20, 30]]}),
    "JSON-MIN": {"t.json": json.dumps([{"image": UPLOAD, "tag": [PER_CENT | {"rectanglelabels": ["x"]}]}])},
    "Label Studio's CSV": table(annotation_id=1, image=UPLOAD, label=json.dumps([PER_CENT | SIZE])),
    "local files": named("/data/local-files/?d=in/my%20photo%20%281%29.png"),
    "URL": named("https://example.org/in/my%20photo%20(1).png?signed=1"),
    "Roboflow": named(f"my-photo-1-_png.rf.{HASH}.jpg"),
    "CVAT's YOLO": {
        "e/train.txt": f"data/obj_train_data/{NAME}.png\n", "e/obj.names": "face", f"e/obj_train_data/{NAME}.txt": LINE,
        "e/obj_train_data/not here.txt": "",
    },
    "YOLO with a score": {"e/classes.txt": "face", f"e/{NAME}.txt": "0 0.2 0.2 0.2 0.2 0.9"},
    "YOLO in splits": {"e/data.yaml": "nc: 1", f"e/labels/train/{NAME}.txt": "0 0.1 0.1 0.3 0.2 0.2 0.3"},
    "YOLO with keypoints": {"e/data.yaml": "kpt_shape: [1, 2]", f"e/labels/{NAME}.txt": "0 0.2 0.2 0.2 0.2 0.9 0.9"},
    "Label Studio's YOLO": {"e/classes.txt": "face", "e/labels/8f3a1c00-my_photo_1.txt": LINE},
    "Roboflow's YOLO": {
        "e/data.yaml": "nc: 1", "e/README.roboflow.txt": "Exported",
        f"e/train/labels/my-photo-1-_png.rf.{HASH}.txt": LINE,
        f"e/train/images/my-photo-1-_png.rf.{HASH}.jpg": PIXELS[:, ::2],
    },
}  # fmt: skip
REFUSED = {
    "top left corner or its centre": table(**FILE, x=20, y=10, width=40, height=20),
    "drawn on 640×640": table(**FILE, width=640, height=640, **CORNERS),
    "may be thousands": table(**FILE, left="1.200", top=10, width=40, height=20),
    "has no columns": table(**FILE, width=200, height=100, xmin=20, ymin=10, xmax=60),
    "turns boxes": table(**FILE, **CORNERS, rotation=30),
    "has no area": via({"name": "point", "cx": 1, "cy": 1}),
    "rectangles, ellipses and polygons": studio({"rle": [1]}),
    "No picture that": named(f"20240101-{NAME}.png"),
    "could be": named("8f3a1c00-license_plate.png"),
    "augmented": {"e/classes.txt": "x"} | {f"e/my-photo-1-_png.rf.{n}.txt": LINE for n in "ab"},
    "polygon, or a box": {"e/classes.txt": "x", f"e/{NAME}.txt": "0 0.1 0.1 0.3 0.2 0.2 0.3"},
    "in shares of the picture": {"e/classes.txt": "x", f"e/{NAME}.txt": "0 40 20 40 20"},
    "padded, cropped or turned": {"e/classes.txt": "x", f"e/{NAME}.txt": LINE, f"e/{NAME}.jpg": PIXELS[:, ::-1]},
    "is XML": {"t.xml": "<annotations/>"},
}  # fmt: skip


@pytest.fixture
def read(tmp_path):
    for name in (NAME, "a/license_plate", "b/license_plate"):
        write(tmp_path / f"in/{name}.png", PIXELS)

    def read(files, given=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content) if isinstance(content, str) else write(
                tmp_path / name, content
            )
        boxes = read_boxes(tmp_path / (given or next(iter(files))), [tmp_path / "in"])
        return {
            path.relative_to(tmp_path / "in").as_posix(): [one.box for one in boxes.of(path, 200, 100)]
            for path in boxes.regions
        }

    return read


@pytest.mark.parametrize("tool", READ)
def test_an_export_gives_its_box_to_its_picture(read, tool):
    assert read(READ[tool]) == {f"{NAME}.png": [pytest.approx(BOX)]}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_could_be_misread_is_refused(read, cause):
    with pytest.raises(InputError, match=cause):
        read(REFUSED[cause])


def test_labels_belong_to_the_picture_beside_them_whatever_their_name(read):
    assert read({"in/b/license_plate.txt": LINE}, "in/b") == {"b/license_plate.png": [BOX]}
