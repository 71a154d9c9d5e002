"""A repair's files appear only once all are whole and checked, and a run that was killed can be run again."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from faceaudit.data.files import fingerprint
from faceaudit.data.output import write_text
from faceaudit.data.output_locks import locked_output
from faceaudit.errors import InputError

_ANYTHING, _NOTHING = "", "(?!)"  # the start of a file that may be replaced


@dataclass(frozen=True)
class Staging:
    """A hidden folder beside the model, which lasts until the run has ended well."""

    outputs: list[Path]  # the model first

    @property
    def folder(self) -> Path:
        model = self.outputs[0].resolve()
        return model.with_name(f".{model.name[-100:]}.unfinished")

    @property
    def drafts(self) -> Path:
        return self.folder / "drafts"

    @property
    def receipt(self) -> Path:
        """The hashes of the files that unfinished runs put in place."""
        return self.folder / "placed.txt"

    def draft(self, output: Path) -> Path:
        return self.drafts / output.name

    def is_leftover(self, output: Path) -> bool:
        return (
            self.receipt.is_file() and output.is_file() and fingerprint([output]) in self.receipt.read_text()
        )

    def place(self) -> None:
        """Put the drafts where they belong, in place of any leftovers.

        The model goes first and comes last, so that it is never there without its own templates.
        """
        for output in filter(self.is_leftover, self.outputs):
            output.resolve().unlink()
        written = [output for output in self.outputs if self.draft(output).exists()]
        write_text(self.receipt, "\n".join(fingerprint([self.draft(output)]) for output in written))
        for output in reversed(written):
            shutil.move(self.draft(output), output.resolve())


@contextmanager
def staged(outputs: list[Path]) -> Iterator[Staging]:
    """Lock the outputs. A finished repair is never replaced, since people may have been enrolled with it."""
    staging = Staging(outputs)
    with ExitStack() as locks:
        for output in outputs:
            locks.enter_context(locked_output(output, _ANYTHING if staging.is_leftover(output) else _NOTHING))
        shutil.rmtree(staging.drafts, ignore_errors=True)
        try:
            staging.drafts.mkdir(0o700, parents=True)
        except OSError as error:
            raise InputError(f"Cannot write {outputs[0]}: {error.strerror}. Choose another place.") from error
        try:
            yield staging
            staging.receipt.unlink(missing_ok=True)
        finally:
            shutil.rmtree(staging.drafts if staging.receipt.exists() else staging.folder, ignore_errors=True)
