import pytest

from faceaudit import redact_test
from tests.redaction.people import blacked, control, portrait, write


@pytest.mark.parametrize(
    ("name", "content", "status"),
    [
        ("README.md", b"Faces are covered.", "held"),
        ("labels.csv", "file,label".encode("utf-16"), "held"),
        (".DS_Store", b"\0\0\0\1Bud1", "held"),
        ("a.CR2", b"II*\0", "not-run"),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0\0\0", "not-run"),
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
