from tests.redaction.people import nosed, portrait, write, write_detector


def test_it_lists_what_was_held_back_and_ends_with_what_to_check(cli, tmp_path):
    write(tmp_path / "in/a.png", nosed(portrait(0, 0), (28, 28)))
    arguments = (
        "redact",
        tmp_path / "in",
        "--out",
        tmp_path / "out",
        "--detector",
        write_detector(tmp_path / "d.onnx"),
    )
    assert cli(*arguments).exit_code == 0
    write(tmp_path / "in/[red]b.png", portrait(0, 0))
    run = cli(*arguments)
    assert run.exit_code == 3
    assert "Wrote 1 of 2" in run.stdout and "[red]b.png: no face found" in run.stdout
    assert "Detectors miss faces" in run.stdout


def test_a_size_that_changes_nothing_is_refused(cli, tmp_path):
    run = cli("redact", tmp_path, "--out", tmp_path / "out", "--method", "pixelate:1")
    assert run.exit_code == 2 and "leave the faces as they are" in run.stderr
