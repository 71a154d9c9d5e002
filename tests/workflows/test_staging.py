"""A repair that is killed at any step. A copy of the folder at that moment is what the kill would leave."""

import shutil

import pytest

from faceaudit.errors import InputError
from faceaudit.workflows.repair.staging import staged

NAMES = ["out.onnx", "out-templates.npz"]


def run(folder, text, moment=lambda: None):
    with staged([folder / name for name in NAMES]) as staging:
        for output in staging.outputs:
            staging.draft(output).write_text(f"{text} {output.name}")
            moment()
        staging.place()
        moment()


@pytest.fixture
def killed(tmp_path, monkeypatch):
    left, move = [], shutil.move

    def moment():
        left.append(shutil.copytree(tmp_path / "run", tmp_path / str(len(left))))

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "move", lambda *paths: (moment(), move(*paths)))
        run(tmp_path / "run", "first", moment)
    return left


def test_no_model_is_left_without_its_templates_and_a_rerun_finishes(killed):
    assert [[(folder / name).exists() for name in NAMES] for folder in killed[2:]] == [
        [False, False],
        [False, True],
        [True, True],
    ]
    for folder in killed:
        run(folder, "second")
        assert {path.name: path.read_text() for path in folder.iterdir()} == {n: f"second {n}" for n in NAMES}


def test_a_finished_repair_and_a_file_put_there_since_are_never_replaced(killed, tmp_path):
    (killed[-1] / NAMES[0]).write_text("somebody's model")
    for folder in (tmp_path / "run", killed[-1]):
        with pytest.raises(InputError, match="exists"):
            run(folder, "second")
