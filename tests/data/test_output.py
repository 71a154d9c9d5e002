import errno

import pytest

from faceaudit import InputError
from faceaudit.data.output import atomic, write_text
from faceaudit.data.output_locks import check_output, locked_output


@pytest.mark.parametrize(
    ("stop", "seen"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)]
)
def test_an_interrupted_write_keeps_the_old_file(tmp_path, stop, seen):
    write_text(tmp_path / "a.txt", "old")
    with pytest.raises(seen), atomic(tmp_path / "a.txt") as draft:
        draft.write_text("half")
        raise stop
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "old")]


def test_a_private_file_is_owner_only_even_over_a_public_one(tmp_path):
    write_text(tmp_path / "a.txt", "old")
    write_text(tmp_path / "a.txt", "new", private=True)
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600


def test_hopeless_destinations_are_refused_beforehand(tmp_path):
    write_text(tmp_path / "a.txt", "input")
    for path, cause in (
        (tmp_path, "folder"),
        (tmp_path / "a.txt", "input"),
        (tmp_path / "a.txt" / "b", "not writable"),
    ):
        with pytest.raises(InputError, match=cause):
            check_output(path, inputs=[tmp_path / "a.txt"])


def test_two_runs_cannot_claim_one_output(tmp_path):
    with (
        locked_output(tmp_path / "out"),
        pytest.raises(InputError, match="Another run"),
        locked_output(tmp_path / "out"),
    ):
        pass
    with locked_output(tmp_path / "out"):
        pass
    assert not list(tmp_path.iterdir())


def test_a_read_only_file_is_refused_to_anyone_even_through_a_link(tmp_path):
    (model := tmp_path / "model").write_bytes(b"weights")
    model.chmod(0o444)
    (tmp_path / "link").symlink_to(model)
    for path in (model, tmp_path / "link"):
        with pytest.raises(InputError, match="not writable"):
            check_output(path)
