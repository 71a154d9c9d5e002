"""How results leave the command line."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import stdout
from faceaudit.data.output_locks import locked_output
from faceaudit.errors import InputError
from faceaudit.execution.distributed import is_main, on_main
from faceaudit.reports import formats

if TYPE_CHECKING:
    from faceaudit.results.result import Result

STANDARD_OUTPUT = Path("-")


@contextmanager
def destinations(
    json_file: Path | None, report_files: Sequence[Path], personal: Path | None = None
) -> Iterator[None]:
    """Refuse a bad destination before the work, not after it. A `personal` file holds findings about people."""
    from faceaudit.results import result

    if personal == STANDARD_OUTPUT:
        raise InputError(
            "Findings about one person are personal data, and logs are widely read. Give a file, not `-`."
        )
    with ExitStack() as locks:
        for path in report_files:
            formats.format_of(path)
            locks.enter_context(on_main(locked_output(path, formats.START)))
        if json_file != STANDARD_OUTPUT:
            locks.enter_context(on_main(locked_output(json_file, result.START)))
        yield


def deliver(results: list["Result"], json_file: Path | None, report_files: Sequence[Path]) -> int:
    """Save and show the results, and give the exit code. Only a lone result has a `json_file`."""
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.report import Report

    report = Report(results)
    if is_main():
        try:
            if json_file and json_file != STANDARD_OUTPUT:
                results[0].save(json_file)
            for path in report_files:
                report.save(path)
        finally:  # a full disk must not cost the audit's figures
            if json_file == STANDARD_OUTPUT:
                sys.stdout.write(results[0].to_json())
            else:
                show(stdout(), results)
    return report.exit_code
