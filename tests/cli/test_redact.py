import re

import pytest

from tests.attack_sets.samples import contents
from tests.launching import launch
from tests.people import nosed, portrait, write, write_detector, write_people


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


@pytest.mark.parametrize("killed_at", [None, 50])
@pytest.mark.slow
def test_two_processes_write_what_one_does_even_if_one_is_killed(cli, tmp_path, killed_at):
    source = write_people(tmp_path / "in", 25, range(5), lambda pixels: nosed(pixels, (28, 28)))
    arguments = (
        "redact",
        source,
        "--method",
        "blur",
        "--cover",
        "faces",
        "--detector",
        write_detector(tmp_path / "d.onnx"),
        "--out",
    )
    cli(*arguments, tmp_path / "one/out")
    run = launch(
        tmp_path,
        *arguments,
        "two/out",
        watched="faceaudit.redaction.regions_to_cover:RegionFinder.find",
        killed_at=killed_at,
        fresh=not killed_at,
    )
    if killed_at:
        assert (run.returncode, run.stdout) == (1, "")
        resumed = cli(*arguments, tmp_path / "two/out")
        assert resumed.exit_code == 0 and "Keeping the" in resumed.stderr
    else:
        assert (run.returncode, run.stdout.count("Wrote 125 of 125"), run.calls) == (0, 1, [65, 60]), (
            run.stderr
        )
    one, two = (
        {
            name: content
            for name, content in contents(tmp_path / root).items()
            if not re.search("written|last-run|lock", name)
        }
        for root in ("one", "two")
    )
    assert len(one) == 125 + 2 and one == two
