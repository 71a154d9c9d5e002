"""Results go to standard output; notes, progress and errors to standard error."""

from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    class PipeAware(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit 1, which means "fail"

    # Without markup, a name such as `[red]` stays text.
    return PipeAware(stderr=stderr, markup=False, emoji=False, highlight=False)


def stdout() -> "Console":
    return _console(stderr=False)


def stderr() -> "Console":
    return _console(stderr=True)


def complain(message: str) -> None:
    from faceaudit.reports.text import printable

    with suppress(OSError):
        stderr().print(f"faceaudit: {printable(message)}", style="red", soft_wrap=True)
