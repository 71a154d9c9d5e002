"""`faceaudit check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceaudit.cli.console import stdout
from faceaudit.cli.deliver import check_destinations


def command(
    settings: Annotated[Path, Argument(metavar="[FILE]", help="The settings file.")] = Path("faceaudit.toml"),
    report_files: Annotated[
        list[Path] | None,
        Option("--report", metavar="FILE", help="Also write a .html, .md or .xml report. Repeats."),
    ] = None,
) -> int:
    """Run the whole gate that a settings file describes."""
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.check import check

    for path in report_files or ():
        check_destinations(None, path)
    judged = check(settings)
    for path in report_files or ():
        judged.save(path)
    show(stdout(), judged.results)
    return judged.exit_code
