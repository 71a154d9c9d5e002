"""The command line's entry point, and the exit code of whatever stops a command."""

import atexit
import gc
import io
import logging
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from faceaudit.cli.console import complain, stderr
from faceaudit.cli.help import Command, Group
from faceaudit.cli.options import for_typer
from faceaudit.errors import InputError, first_line
from faceaudit.execution.distributed import gather, is_main, launched, was_launched
from faceaudit.execution.progress import shown_on
from faceaudit.options import with_option_groups

# Each is a module here, whose `command` returns the exit code.
COMMANDS = [
    "demo",
    "infer",
    "membership",
    "reconstruct",
    "repair",
    "redact-test",
    "redact",
    "review",
    "restore",
    "report",
    "check",
    "craft",
    "filter",
    "label",
    "train",
    "explain",
    "fetch",
]

# The commands that share their work among a launcher's processes.
SPLIT = {"infer", "train", "redact", "craft"}

STOPPED, INTERRUPTED = 2, 130


def _guarded(name: str, command: Callable[..., int]) -> Callable[..., None]:
    """Left alone, Typer exits 1 on a crash or a closed pipe, and a pipeline would read that as a verdict."""

    @wraps(command)
    def run(**options: Any) -> None:
        code = STOPPED
        try:
            if was_launched() and name not in SPLIT:
                raise InputError(
                    f"`{name}` runs in one process. Start it without torchrun or accelerate launch."
                )
            with launched(options.get("device", "auto")), shown_on(stderr() if is_main() else None):
                finished = command(**options)
                sys.stdout.flush()
                gather([])  # a launcher stops every process when one exits, so all wait for the report
            code = finished
        except KeyboardInterrupt:
            code = INTERRUPTED
            complain("Interrupted.")
        except BrokenPipeError:
            # Otherwise the interpreter meets the closed pipe again as it shuts down.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except MemoryError:
            complain("Out of memory. Give the run more, or fewer pictures or classes at a time.")
        except (InputError, OSError) as error:
            complain(str(error))
        except (Exception, SystemExit) as error:  # a trusted model's own code may call sys.exit(0)
            if os.environ.get("FACEAUDIT_DEBUG"):
                stderr().print_exception()
            complain(
                f"Stopped by {type(error).__name__}: {first_line(error)}. Set FACEAUDIT_DEBUG=1 to see where."
            )
        raise typer.Exit(code)

    return run


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"faceaudit {version('faceaudit')}")
        raise typer.Exit


app = typer.Typer(cls=Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for _name in COMMANDS:
    _command = import_module(f"faceaudit.cli.{_name.replace('-', '_')}").command
    app.command(_name, cls=Command)(_guarded(_name, with_option_groups(_command, for_typer)))


@app.callback()
def _faceaudit(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure what a face model or a set of redacted pictures reveals about the people in it.

    Exit codes: 0 pass or not gated, 1 fail, 2 error, 3 inconclusive.
    """


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")  # JSON and XML are UTF-8 in any locale
    if not os.environ.get("FACEAUDIT_DEBUG"):
        # The libraries' warnings speak to their programmers, not to the person at the gate.
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
    # torch's imports make millions of objects that live to the end. Searching them for cycles costs a second.
    gc.set_threshold(100_000)
    code = STOPPED
    atexit.register(lambda: _leave(code))  # first, so that the libraries' own handlers run before it
    try:
        app(prog_name="faceaudit")
    except SystemExit as stop:
        code = stop.code if isinstance(stop.code, int) else STOPPED


def _leave(code: int) -> None:
    """Without the interpreter's teardown, which takes a second, and in which Gloo's threads can abort the process."""
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(code)
