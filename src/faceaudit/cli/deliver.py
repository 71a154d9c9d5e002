"""How results leave the command line."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import stdout
from faceaudit.cli.options import ResultFiles
from faceaudit.data.output_locks import locked_output
from faceaudit.errors import InputError
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.reports import formats

if TYPE_CHECKING:
    from faceaudit.results.result import Result

STANDARD_OUTPUT = Path("-")


@contextmanager
def destinations(files: ResultFiles, personal: Path | None = None) -> Iterator[None]:
    """Refuse a bad destination before the work, not after it. A `personal` file holds findings about people."""
    from faceaudit.results import result

    if personal == STANDARD_OUTPUT:
        raise InputError(
            "Findings about one person are personal data, and logs are widely read. Give a file, not `-`."
        )
    with ExitStack() as locks:
        for path in files.reports or ():
            formats.format_of(path)
            locks.enter_context(on_main(locked_output(path, formats.START)))
        if files.json != STANDARD_OUTPUT:
            locks.enter_context(on_main(locked_output(files.json, result.START)))
        yield


def deliver(results: list[Result], files: ResultFiles) -> int:
    """Save and show the results, and give the exit code. Only a lone result has a JSON file."""
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.report import Report

    report = Report(results)
    if is_main():
        try:
            if files.json and files.json != STANDARD_OUTPUT:
                results[0].save(files.json)
            for path in files.reports or ():
                report.save(path)
        finally:  # a full disk must not cost the audit's figures
            if files.json == STANDARD_OUTPUT:
                sys.stdout.write(results[0].to_json())
            else:
                show(stdout(), results, ["summary", "advice"], _way_to_detail(files))
    return report.exit_code


def _way_to_detail(files: ResultFiles) -> str:
    if files.reports:
        return f"see {files.reports[0]}"
    return f"run `faceaudit report {files.json} --out FILE.html`" if files.json else "add --report FILE.html"
