import errno
import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from faceaudit.attack_sets import store as stores
from faceaudit.attack_sets.definitions import resolve
from faceaudit.attack_sets.manifest import Cell, Entry
from faceaudit.attack_sets.store import opened
from faceaudit.errors import InputError
from tests.attack_sets.samples import contents, whole_tuples

(GENDER,) = resolve("gender")


def write(folder):
    """Returns the tuples that it had to make."""
    with opened(folder, GENDER, {"seed": 0}) as store:
        due = [name for name in "abc" if name not in store.entries]
        for name in due:
            cells = {value: Cell(source=name, sha256=name) for value in GENDER.values}
            store.add(
                Entry(name=name, cells=cells), {z: np.full((4, 4, 3), ord(name), np.uint8) for z in cells}
            )
    return due


def test_a_kill_before_any_rename_loses_no_finished_tuple_and_leaves_nothing_behind(tmp_path, monkeypatch):
    snapshots, finished, rename = [], [], Path.replace

    def watched(self, target):
        # What is on the disk at this moment is what a kill would leave.
        snapshots.append((shutil.copytree(tmp_path / "whole", tmp_path / f"{len(snapshots)}"), len(finished)))
        if self.suffix == ".pending" and not self.name.startswith("."):
            finished.append(target)
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        write(tmp_path / "whole")
    assert len(snapshots) > 12
    for folder, done in snapshots:
        assert write(folder) == list("abc")[done:]
        assert contents(folder) == contents(tmp_path / "whole")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interruption_within_a_tuple_leaves_whole_tuples_only(tmp_path, monkeypatch, failure):
    pictures, rename = count(1), Path.replace

    def failing(self, target):
        if self.suffix == ".png" and next(pictures) == 4:
            raise failure
        return rename(self, target)

    with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, InputError)):
        patch.setattr(Path, "replace", failing)
        write(tmp_path / "gender")
    assert len(whole_tuples(tmp_path / "gender")) == 1
    assert write(tmp_path / "gender") == ["b", "c"]


def test_a_second_run_is_kept_out(tmp_path):
    with opened(tmp_path / "gender", GENDER, {"seed": 0}), pytest.raises(InputError, match="Another run"):
        write(tmp_path / "gender")


@pytest.mark.parametrize("text", ["{", "[]", '{"format_version": 2, "settings": {}}'])
def test_a_foreign_manifest_is_left_alone(tmp_path, text):
    (tmp_path / stores.MANIFEST).write_text(text)
    with pytest.raises(InputError, match="damaged, or not from this version"):
        write(tmp_path)
    assert contents(tmp_path) == {stores.MANIFEST: text.encode()}
