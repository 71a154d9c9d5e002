import base64
import json

import pytest

from faceaudit import redact_test
from tests.people import blacked, control, portrait, write


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("README.md", b"Faces are covered.", "held"),
        ("labels.csv", "file,label".encode("utf-16"), "held"),
        (".DS_Store", b"\0\0\0\1Bud1", "held"),
        ("a.CR2", b"II*\0", "not-run"),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0\0\0", "not-run"),
        ("._a.png", bytes(9000), "not-run"),
        ("notes.txt", b"notes " * 1000 + b"\xff\xd8\xff\xe0\0", "not-run"),
        ("sheet.pdf", b"%PDF-1.4", "not-run"),
        (".originals/a.pgm", b"P2 1 1 255 7", "not-run"),
        ("@eaDir/a.png/thumbnail.jpg", b"\xff\xd8\xff\xe0\0", "not-run"),
    ],
)
def test_a_file_that_could_hold_the_originals_bars_a_pass(tmp_path, name, content, status):
    write(tmp_path / "a.png", blacked(portrait(0, 0)))
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_bytes(content)
    assert control(redact_test(released=tmp_path), "other-files").status == status


def test_a_linked_folder_is_searched_too(tmp_path):
    write(tmp_path / "elsewhere/a.png", blacked(portrait(0, 0)))
    (tmp_path / "elsewhere/a.CR2").write_bytes(b"II*\0")
    (tmp_path / "release").mkdir()
    (tmp_path / "release/trip").symlink_to(tmp_path / "elsewhere")
    assert control(redact_test(released=tmp_path / "release"), "other-files").status == "not-run"


def labelled(data):
    shapes = [
        {"label": "face", "points": [[1.5, 2], [30, 40.25]], "group_id": None, "shape_type": "rectangle"}
    ]
    return json.dumps({"version": "5.2.1", "shapes": shapes, "imagePath": "a.png", "imageData": data})


def outcome(folder, **options):
    result = redact_test(released=folder, **options)
    return [exposure.kind for exposure in result.exposures] or control(result, "metadata").status


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.json", labelled(None), "held"),
        ("empty.csv", "", "held"),
        ("a.txt", "0 0.512345 0.43211 0.2 0.3\n1 10 20 30 40 50 60", "held"),
        ("boxes.csv", "file;x1;y1;person\na.png;10,5;20;person-03\n", "held"),
        (
            "a.xml",
            "<annotation><filename>a.png</filename><object><name>face</name></object></annotation>",
            "held",
        ),
        ("LICENSE", "Copyright 2020 Jane Doe <jane@example.org>\nPermission is hereby granted", "held"),
        ("README.md", "# Photos\na.png shows Jane Doe.", ["names"]),
        ("a.png.json", '{"geoData": {"latitude": 51.5, "longitude": 0.0}}', ["gps"]),
        ("a.json", '{"people": [{"name": "granny"}]}', ["names"]),
        ("index.json", '{"Jane Doe": ["a.png"]}', ["names"]),
        ("rows.jsonl", '{"file": "a.png"}\n{"file": "old/jane_doe.jpg"}', ["names"]),
        (
            "a.xmp",
            '<x:xmpmeta><rdf:RDF><rdf:Description exif:GPSLatitude="51,30.1N"/></rdf:RDF></x:xmpmeta>',
            ["gps"],
        ),
        ("track.gpx", '<gpx><trkpt lat="51.5" lon="-0.1"/></gpx>', ["gps"]),
        ("a.srt", "1\n[iso: 100] [latitude: 51.5]", ["gps"]),
        ("key.csv", "a.png,Jane Doe\n", ["names"]),
        ("key.csv", "file,lat,lon\na.png,51.5,0\n", ["gps"]),
        ("key.csv", "file,dob\na.png,1980-01-02\n", "not-run"),
        ("a.json", json.dumps({"data": [0.25] * 128}), "not-run"),
        ("notes.txt", "the one on the left is granny", "not-run"),
    ],
)
def test_text_files_are_read(tmp_path, name, content, expected):
    write(tmp_path / "a.png", blacked(portrait(0, 0)))
    (tmp_path / name).write_text(content)
    assert outcome(tmp_path) == expected


@pytest.mark.parametrize(
    ("inside", "expected"), [(portrait(0, 0), ["preview"]), (blacked(portrait(0, 0)), "held")]
)
def test_a_picture_in_a_labelling_sidecar(tmp_path, inside, expected):
    write(tmp_path / "release/a.png", blacked(portrait(0, 0)))
    encoded = base64.b64encode(write(tmp_path / "inside.png", inside).read_bytes()).decode()
    (tmp_path / "release/a.json").write_text(labelled(encoded))
    assert outcome(tmp_path / "release") == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Jane_Doe/1.png", ["names"]),
        ("trip/jane-doe-2.png", ["names"]),
        ("JoséNúñez_0001.png", ["names"]),
        ("Xiulan_Okonkwo.png", "not-run"),
        ("Summer Party/WhatsApp Image 2020-01-02.png", "held"),
        ("person-03/IMG_0001_anonymized.png", "held"),
    ],
)
def test_a_name_in_the_path(tmp_path, name, expected):
    write(tmp_path / name, blacked(portrait(0, 0)))
    assert outcome(tmp_path) == expected


def test_a_release_that_is_filed_under_the_gallerys_names_gives_them_away(tmp_path):
    for person, name in enumerate(("xiulan", "okonkwo")):
        write(tmp_path / f"gallery/{name}/0.png", portrait(person, 0))
        write(tmp_path / f"release/{name}/1.png", blacked(portrait(person, 1)))
    assert outcome(tmp_path / "release", gallery=tmp_path / "gallery") == ["names"]
