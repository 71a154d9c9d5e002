"""A dataset comes out as a dataset, and the audit accepts it."""

import json
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from PIL import ExifTags, Image, ImageOps
from pycocotools import mask as runs
from pycocotools.coco import COCO

import faceaudit
from faceaudit.data.files import every_file
from faceaudit.data.pictures import read_picture
from tests.people import control, pattern, write

NAME = "Firstname Surname"
WIDTH, HEIGHT = 160, 120
OBJECT = np.s_[70:100, 90:140]
LABEL = "1 0.71875 0.708333 0.3125 0.25\n"


@pytest.fixture
def redact(detector, tmp_path, people):
    return partial(faceaudit.redact, tmp_path / "in", out=tmp_path / "out", detector=detector)


def photo(path, face=True, orientation=1, seed=0):
    """It has a green object."""
    pixels = pattern(np.random.default_rng(seed), 30, WIDTH)[:HEIGHT].clip(60, 200).astype(np.uint8)
    pixels[OBJECT] = (0, 200, 0)
    if face:
        pixels[16:32, 16:32] = (255, 0, 0)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, quality=98, subsampling=0, exif=exif)


def class_mask(path=None):
    values = np.zeros((HEIGHT, WIDTH), np.uint8)
    values[OBJECT] = 7
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(values)
        image.putpalette(list(range(255, 0, -1)) * 3)
        image.save(path)
    return values


def text(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content)


def green(path):
    pixels = read_picture(path)
    return (pixels[..., 1] > 150) & (pixels[..., ::2].max(axis=2) < 50)


def corners(marked):
    rows, columns = np.nonzero(marked)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def coco(names):
    packed = runs.encode(np.asfortranarray(class_mask().clip(0, 1)))
    outlines = [[[90, 70, 140, 70, 140, 100, 90, 100]], packed | {"counts": packed["counts"].decode()}]
    shared = {
        "category_id": 3,
        "bbox": [90, 70, 50, 30],
        "area": 1500,
        "iscrowd": 0,
        "keypoints": [100, 80, 2, 0, 0, 0],
    }
    private = {"flickr_url": "https://example.org/photos/7", "author": NAME, "latitude": 48.8577}
    images = [
        {"id": 70 + n, "file_name": name, "width": WIDTH, "height": HEIGHT} for n, name in enumerate(names)
    ]
    attributes = {"attributes": {"occluded": False, "text": "KXT 4821"}}
    return {
        "info": {"contributor": NAME, "year": 2020},
        "licenses": [{"id": 1, "url": "http://creativecommons.org/licenses/by/2.0/"}],
        "categories": [{"id": 3, "name": "frisbee", "supercategory": "sports"}],
        "images": [image | private for image in images],
        "annotations": [
            shared
            | attributes
            | {"id": 2 * image["id"] + n, "image_id": image["id"], "segmentation": outline}
            for image in images
            for n, outline in enumerate(outlines)
        ],
    }


def voc(name, label="frisbee"):
    return f"""<?xml version="1.0" encoding="utf-8"?><!-- {NAME} -->
    <annotation><folder>{NAME}</folder><filename>{name}</filename><path>/home/surname/{name}</path>
    <owner><name>{NAME}</name></owner><size><width>{WIDTH}</width><height>{HEIGHT}</height><depth>3</depth></size>
    <object><name>{label}</name><pose>Unspecified</pose><difficult>0</difficult>
    <bndbox><xmin>90</xmin><ymin>70</ymin><xmax>140</xmax><ymax>100</ymax></bndbox></object></annotation>"""


def assert_clean(audit, release):
    for path in every_file(release):
        assert b"urname" not in path.read_bytes() + bytes(path.relative_to(release))
    result = audit()
    assert not result.exposures
    assert [control(result, name).status for name in ("metadata", "other-files", "originals")] == ["held"] * 3


@pytest.mark.parametrize("rename", [False, True])
def test_yolo_keeps_its_layout_labels_and_masks(redact, audit, tmp_path, rename):
    root, folder = tmp_path / "in", NAME if rename else "a"
    for number, split in enumerate(("train", "val")):
        photo(root / f"images/{split}/{folder}/1.jpg", face=not number, seed=number)
        text(root / f"labels/{split}/{folder}/1.txt", LABEL * (number + 1))
        class_mask(root / f"masks/{split}/{folder}/1_mask.png")
    text(root / "labels/train/gone.txt", LABEL)
    text(root / "val.txt", f"/home/surname/set/images/val/{folder}/1.jpg\n")
    settings = "path: /home/surname/set\ntrain: images/train\nval: val.txt\nnames: [person, frisbee]\n"
    text(root / "data.yaml", f"# by {NAME}\n{settings}download: https://example.org/surname.zip\n")
    redact(rename=rename)
    out = tmp_path / "out"
    expected = {"train": "images/train", "val": "val.txt", "names": ["person", "frisbee"]}
    assert yaml.safe_load((out / "data.yaml").read_text()) == expected
    pictures = sorted(out.glob("images/*/*/*.jpg"))
    assert [out / (out / "val.txt").read_text().strip()] == pictures[1:]
    for count, picture in enumerate(pictures, start=1):
        place = picture.parent.relative_to(out / "images")
        assert (out / "labels" / place / f"{picture.stem}.txt").read_text() == LABEL * count
        with Image.open(out / "masks" / place / f"{picture.stem}_mask.png") as mask:
            assert mask.mode == "P" and np.array_equal(mask, class_mask())
    assert len(every_file(out)) == 8
    assert_clean(audit, out)


@pytest.mark.parametrize(
    ("orientation", "rename"), [(1, False), (5, False), (6, True), (7, False), (8, False)]
)
def test_coco_voc_and_masks_stay_on_their_objects(redact, audit, tmp_path, orientation, rename):
    root, out = tmp_path / "in", tmp_path / "out"
    for number, name in enumerate("ab"):
        photo(root / f"JPEGImages/{name}.jpg", face=not number, orientation=orientation, seed=number)
        text(root / f"Annotations/{name}.xml", voc(f"{name}.jpg"))
        class_mask(root / f"SegmentationClass/{name}.png")
    text(root / "ImageSets/Main/train.txt", "a\nb\n")
    text(root / "instances_train.json", json.dumps(coco(["a.jpg", "b.jpg", "gone.jpg"])))
    redact(rename=rename)
    loaded = COCO(out / "instances_train.json")
    assert (len(loaded.imgs), len(loaded.anns), loaded.cats[3]["name"]) == (2, 4, "frisbee")
    assert "creativecommons" in loaded.dataset["licenses"][0]["url"]
    stems = (out / "ImageSets/Main/train.txt").read_text().split()
    for stem, image in zip(stems, loaded.imgs.values(), strict=True):
        assert image.keys() == {"id", "file_name", "width", "height"} and image["file_name"] == f"{stem}.jpg"
        truth = green(picture := out / "JPEGImages" / image["file_name"])
        with Image.open(picture) as stored:  # readers that ignore the tag agree
            assert stored.size == ImageOps.exif_transpose(stored).size == (image["width"], image["height"])
        box = corners(truth)
        for one in loaded.imgToAnns[image["id"]]:
            assert (
                one["bbox"] == [*box[:2], box[2] - box[0], box[3] - box[1]]
                and corners(loaded.annToMask(one)) == box
            )
            assert truth[one["keypoints"][1], one["keypoints"][0]] and one["keypoints"][3:] == [0, 0, 0]
            assert one["attributes"] == {"occluded": False}
        tree = ElementTree.parse(out / f"Annotations/{stem}.xml")
        assert [int(corner.text) for corner in tree.find("object/bndbox")] == box
        assert (tree.findtext("filename"), tree.findtext("size/width")) == (picture.name, str(image["width"]))
        with Image.open(out / f"SegmentationClass/{stem}.png") as mask:
            assert corners(np.asarray(mask) == 7) == box
    assert_clean(audit, out)


def test_the_annotations_of_a_picture_that_is_held_back_or_withdrawn_go_with_it(redact, tmp_path):
    root = tmp_path / "in"
    for name in "ab":
        photo(root / f"images/{name}.jpg")
        text(root / f"labels/{name}.txt", LABEL)
        class_mask(root / f"masks/{name}.png")
    text(root / "coco.json", json.dumps(coco(["a.jpg", "b.jpg"])))
    redact()
    text(root / "images/b.jpg", "damaged")
    assert redact().exit_code == 3
    assert [path.stem for path in every_file(tmp_path / "out")] == ["coco", "a", "a", "a"]
    assert [image["file_name"] for image in COCO(tmp_path / "out/coco.json").imgs.values()] == ["a.jpg"]


@pytest.mark.parametrize(
    ("label", "cover", "covered"),
    [
        ("face", "faces", True),
        ("License Plate", "faces,text", True),
        ("person", "faces", False),
        ("person", "people", True),
    ],
)
def test_an_annotation_adds_a_region_of_a_kind_that_is_covered(redact, tmp_path, label, cover, covered):
    root = tmp_path / "in"
    photo(root / "a.jpg", orientation=6)
    text(root / "a.xml", voc("a.jpg", label))
    photo(root / "b.jpg")
    text(root / "b.txt", LABEL)
    text(root / "classes.txt", f"frisbee\n{label}\n")
    assert [not green(one.output).any() for one in redact(cover=cover).pictures] == [covered] * 2


def test_a_photo_in_a_folder_of_masks_is_still_a_photo(redact, tmp_path):
    photo(tmp_path / "in/images/a.jpg")
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[8:48, 8:48] = np.random.default_rng(0).integers(60, 200, (40, 40, 3))
    pixels[24:32, 24:32] = (255, 0, 0)
    write(tmp_path / "in/masks/a.png", pixels)
    redact()
    assert not read_picture(tmp_path / "out/masks/a.png")[16:40, 16:40].any()


def test_the_audit_accepts_no_field_that_redact_would_drop_and_no_class_named_after_somebody(
    redact, audit, tmp_path
):
    photo(tmp_path / "in/a.jpg")
    text(tmp_path / "in/coco.json", json.dumps(given := coco(["a.jpg"])))
    redact()
    clean = (released := tmp_path / "out/coco.json").read_text()
    for content in (json.dumps(given), clean.replace("frisbee", "Mary McSurname")):
        released.write_text(content)
        assert "names" in [one.kind for one in audit().exposures]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda given: given["annotations"][0].update(image_id=9), "belongs to no image"),
        (lambda given: given["annotations"][0].update(keypoints=[1, 2]), "does not keep to its format"),
        (lambda given: given["images"][0].update(file_name="b.jpg"), "may be"),
    ],
)
def test_annotations_that_cannot_be_trusted_are_left_out_with_the_cause(redact, tmp_path, change, cause):
    for name in ("a.jpg", "one/b.jpg", "two/b.jpg"):
        photo(tmp_path / "in" / name, orientation=6)
    change(given := coco(["a.jpg"]))
    text(tmp_path / "in/coco.json", json.dumps(given))
    done = redact()
    assert cause in done.left_out[0] and done.exit_code == 3 and not (tmp_path / "out/coco.json").exists()
