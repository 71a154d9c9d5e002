import json

import pytest

from tests.people import write_people


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_people(tmp_path / "ids", 6, range(2))
    write_people(tmp_path / "one", 1, range(2))
    write_people(tmp_path / "more", 7, [9])
    (write_people(tmp_path / "broken", 2, range(2)) / "person-00/1.png").write_text("not a picture")
    (tmp_path / "empty").mkdir()


def test_blur_fails_the_gate(cli, folders):
    run = cli("redact-test", "--method", "blur", "--gallery", "ids", "--max-leakage", 0.1, "--json", "-")
    assert (run.exit_code, json.loads(run.stdout)["verdict"]) == (1, "fail")
    assert "can be passed" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--gallery one", "at least two people"),
        ("--gallery empty", "holds no pictures"),
        ("--gallery broken", "1.png is cut short or not a picture"),
        ("--gallery ids --method blur:0", "KERNEL must be a whole number from 1 up"),
        ("--gallery ids --method smudge", "Choose from blur[:KERNEL]"),
        ("--gallery ids --method k-same:7", "Use k-same:6 or lower"),
        ("--gallery ids --probes more", "person-06"),
        ("--gallery ids --faces detect --detector absent.onnx", "absent.onnx does not exist"),
        ("--gallery ids --faces middle", "`centre`, `whole`, `detect`"),
        ("--gallery ids --region body", "`face` or `head`"),
        ("--gallery ids --originals ids", "--released"),
        ("--gallery ids --released ids --method blur", "Drop --method"),
        ("--released empty", "holds no pictures"),
        ("--method blur", "--gallery"),
    ],
)
def test_bad_input_gets_exit_2_and_a_remedy(cli, folders, arguments, said):
    run = cli("redact-test", *arguments.split())
    assert run.exit_code == 2 and said in run.stderr and not run.stdout


def test_with_no_hub_the_remedy_is_a_file(cli, folders, monkeypatch):
    def unreachable(repo, revision, allow_patterns):
        raise ConnectionError("offline")

    monkeypatch.setattr("huggingface_hub.snapshot_download", unreachable)
    run = cli("redact-test", "--gallery", "ids", "--faces", "detect")
    assert run.exit_code == 2 and "(offline)" in run.stderr and "--detector FILE" in run.stderr


def test_a_limit_with_no_method_compares_and_recommends_but_cannot_pass(cli, folders):
    run = cli("redact-test", "--gallery", "ids", "--max-leakage", 0.01)
    assert run.exit_code == 3
    assert "No method tested meets the limit" in run.stdout


def test_an_unset_variable_does_not_drop_the_recognizer(cli, tmp_path):
    run = cli("redact-test", "--gallery", write_people(tmp_path, 3), "--method", "blur", "--recognizer", "")
    assert (run.exit_code, run.stdout) == (2, "")
