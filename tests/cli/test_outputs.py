"""Whatever stands in the way of an output, every command loses nothing and never exits 0."""

import errno
import os
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

from faceaudit.data.output_locks import locked_folder, locked_output
from tests.attack_sets.samples import BLUE, RED, colour_file, contents, paint
from tests.people import write_people
from tests.samples import finding, result

MODEL = "--model f.pt --size 8"
FILTER = "--filter-model f.pt --filter-values female,male --size 8"
TEST = "redact-test --gallery ids --method black-box"
# Each command, and a file that it writes.
COMMANDS = {
    "infer --json": (f"infer {MODEL} --attack-set gender --json out/r.json", "r.json"),
    "infer --report": (f"infer {MODEL} --attack-set gender --report out/r.md", "r.md"),
    "infer --per-class": (f"infer {MODEL} --attack-set gender --per-class out/r.csv", "r.csv"),
    "redact-test --json": (f"{TEST} --json out/r.json", "r.json"),
    "redact-test --report": (f"{TEST} --report out/r.txt", "r.txt"),
    "redact-test --per-photo": (f"{TEST} --per-photo out/r.csv", "r.csv"),
    "report": ("report passed.json --out out/r.html", "r.html"),
    "check --report": ("check --report out/r.xml", "r.xml"),
    "check json": ("check saving.toml", "r.json"),
    "explain": (f"explain {MODEL} --photos gender --masks masks --count 1 --out out/r.png", "r.png"),
    "label": (f"label gender --attribute gender {FILTER} --overwrite --out out/r.csv", "r.csv"),
    "train": (
        "train --data ids --arch small-cnn --epochs 1 --overwrite --out out/r.safetensors",
        "r.safetensors",
    ),
    "filter": (f"filter gender {FILTER} --out out", "manifest.json"),
    "craft": ("craft --photos gender --from-labels photos.csv --attribute gender --out out", "manifest.json"),
    "redact": ("redact gender --faces boxes.csv --detector none --out out", "male/0.png"),
}


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    names = {
        f"{value}/{n}.png": colour for value, colour in (("female", RED), ("male", BLUE)) for n in range(3)
    }
    for seed, (name, colour) in enumerate(names.items()):
        paint(folder / "gender" / name, colour, seed)
    (folder / "masks").mkdir()
    for n in range(3):
        Image.new("L", (8, 8), 1).save(folder / f"masks/{n}.png")
    colour_file(folder / "f.pt")
    write_people(folder / "ids", 12, range(2))
    result(finding(0.1, 0.2), gate=0.3).save(folder / "passed.json")
    (folder / "photos.csv").write_text("file,gender\n" + "".join(f"{n},{Path(n).parent}\n" for n in names))
    (folder / "boxes.csv").write_text("file,x1,y1,x2,y2\n" + "".join(f"{n},2,2,9,9\n" for n in names))
    audit = "[[infer]]\nmodel = 'f.pt'\nsize = 8\nattack_set = 'gender'\nmax_leakage = 0.5\n"
    (folder / "faceaudit.toml").write_text(audit)
    (folder / "saving.toml").write_text(audit + "json = 'out/r.json'")
    return folder


@pytest.fixture(params=COMMANDS)
def case(request, cli, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    line, name = COMMANDS[request.param]

    def run(*without):
        return cli(*(word for word in shlex.split(line) if word not in without))

    claim = locked_folder(Path("out")) if line.endswith("--out out") else locked_output(Path("out", name))
    # An unlabelled `check` is inconclusive.
    return run, Path("out", name), claim, 3 if line.startswith("check") else 0


def test_a_file_of_the_users_is_never_replaced(case):
    run, output, _, _ = case
    output.parent.mkdir(parents=True)
    output.write_text("a year's work")
    refused = run("--overwrite")
    assert (refused.exit_code, list(contents(Path("out")).values())) == (2, [b"a year's work"])
    assert "Stopped by" not in refused.stderr


def test_a_second_run_is_refused_while_the_first_lasts(case):
    run, output, claim, _ = case
    with claim:
        refused = run()
    assert (refused.exit_code, "Another run" in refused.stderr, output.exists()) == (2, True, False)


def test_a_read_only_place_is_refused_before_the_work(case, monkeypatch):
    run, output, _, _ = case
    Path("out").mkdir()
    access = os.access  # the tests may run as root, for whom nothing is read-only
    monkeypatch.setattr(
        os, "access", lambda path, mode: (Path(path).name, mode) != ("out", os.W_OK) and access(path, mode)
    )
    refused = run()
    assert (refused.exit_code, "not writable" in refused.stderr, output.exists()) == (2, True, False)


def test_a_full_disk_or_ctrl_c_keeps_the_earlier_output_and_a_rerun_replaces_it(case, monkeypatch):
    run, output, _, finished = case
    assert run().exit_code == finished
    before = contents(Path("out"))
    for stop, code in ((OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)):

        def fail(draft, path, stop=stop):
            raise stop

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", fail)
            assert run().exit_code == code
        assert contents(Path("out")) == before
    assert (run().exit_code, output.is_file()) == (finished, True)
