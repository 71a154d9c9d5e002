"""`faceaudit report`."""

import sys
from dataclasses import dataclass
from pathlib import Path

from faceaudit.cli.console import say, stdout
from faceaudit.cli.options import argument
from faceaudit.data.output_locks import locked_output
from faceaudit.options import option
from faceaudit.reports.formats import START


@dataclass(kw_only=True)
class Options:
    results: list[Path] = argument("RESULT.json", "Files that --json wrote.")
    max_leakage: float | None = option("X", "Judge against this limit instead.")
    baseline: Path | None = option("OLD.json", "Fail on a rise over this earlier result beyond noise.")
    format: str | None = option(
        "NAME", "terminal, markdown, html or junit; by the suffix of --out if not given."
    )
    out: Path | None = option("FILE", "Write the report here instead of printing it.")


def command(own: Options) -> int:
    """Render results, judge them again, and exit with the worst verdict.

    Example:
      faceaudit report infer.json redact-test.json --out report.html
    """
    from faceaudit.reports.outline import outline
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.report import report

    judged = report(results=own.results, max_leakage=own.max_leakage, baseline=own.baseline)
    if own.out and own.out != Path("-"):
        with locked_output(own.out, START):
            judged.save(own.out, own.format)
        say(f"{outline(judged.results)[0].headline}. The report is in {own.out}.")
    elif own.format in (None, "terminal"):
        show(stdout(), judged.results)
    else:
        sys.stdout.write(judged.render(own.format))
    return judged.exit_code
