"""Results go to standard output; notes, progress and errors to standard error."""

from contextlib import suppress
from typing import TYPE_CHECKING

from faceaudit.execution.distributed import is_main

if TYPE_CHECKING:
    from rich.console import Console


def _console(stderr: bool) -> Console:
    from rich.console import Console

    class PipeAware(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # rich would exit 1, which means "fail"

    # Without markup, a name such as `[red]` stays text.
    # Under a launcher, one process speaks for all; errors may come from any.
    return PipeAware(
        stderr=stderr, quiet=not stderr and not is_main(), markup=False, emoji=False, highlight=False
    )


def stdout() -> Console:
    return _console(stderr=False)


def stderr() -> Console:
    return _console(stderr=True)


def say(message: str) -> None:
    from faceaudit.reports.text import printable

    stdout().print(printable(message), soft_wrap=True)


def complain(message: str) -> None:
    from faceaudit.reports.text import printable

    with suppress(OSError):
        stderr().print(f"faceaudit: {printable(message)}", style="red", soft_wrap=True)
