"""`faceaudit check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from faceaudit.cli import options
from faceaudit.cli.deliver import deliver, destinations


def command(
    settings: Annotated[Path, Argument(metavar="[FILE]", help="The settings file.")] = Path("faceaudit.toml"),
    reports: options.ReportFiles = None,
) -> int:
    """Run the whole gate that a settings file describes."""
    from faceaudit.workflows.check import check

    with destinations(None, reports or ()):
        return deliver(check(settings).results, None, reports or ())
