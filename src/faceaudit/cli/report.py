"""`faceaudit report`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from faceaudit.cli.console import say, stdout
from faceaudit.data.output_locks import locked_output
from faceaudit.reports.formats import START


def command(
    results: Annotated[list[Path], Argument(metavar="RESULT.json...", help="Files that --json wrote.")],
    format: Annotated[
        str | None,
        Option(
            metavar="NAME", help="terminal, markdown, html or junit; by the suffix of --out if not given."
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the report here instead of printing it.")
    ] = None,
    max_leakage: Annotated[
        float | None, Option(metavar="X", help="Judge against this limit instead.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="OLD.json", help="Fail on a rise over this earlier result beyond noise.")
    ] = None,
) -> int:
    """Render results, judge them again, and exit with the worst verdict."""
    from faceaudit.reports.document import VERDICT_WORDS
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.report import report

    judged = report(results, max_leakage=max_leakage, baseline=baseline)
    if out and out != Path("-"):
        with locked_output(out, START):
            judged.save(out, format)
        say(f"{VERDICT_WORDS[judged.verdict]}. The report is in {out}.")
    elif format in (None, "terminal"):
        show(stdout(), judged.results)
    else:
        sys.stdout.write(judged.render(format))
    return judged.exit_code
