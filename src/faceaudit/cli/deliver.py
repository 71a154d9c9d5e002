"""How every audit's result leaves the command line."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import stdout
from faceaudit.data.output import check_output
from faceaudit.engine.sharding import is_main
from faceaudit.errors import InputError
from faceaudit.reports.formats import format_of

if TYPE_CHECKING:
    from faceaudit.results.result import Result

STANDARD_OUTPUT = Path("-")


def check_destinations(
    json_file: Path | None,
    report_file: Path | None,
    *personal: Path | None,
    inputs: Sequence[Path | None] = (),
) -> None:
    """Refuse a bad destination before the work, not after it. `personal` files hold findings about people."""
    if report_file:
        format_of(report_file)
    if STANDARD_OUTPUT in personal:
        raise InputError(
            "Findings about one person are personal data, and logs are widely read. Give a file, not `-`."
        )
    files = [path for path in (json_file, report_file, *personal) if path and path != STANDARD_OUTPUT]
    if len({path.resolve() for path in files}) < len(files):
        raise InputError(
            "Two outputs have the same name, and one would replace the other. Give each its own."
        )
    for path in files:
        check_output(path, filter(None, inputs))


def deliver(result: "Result", json_file: Path | None, report_file: Path | None) -> int:
    from faceaudit.reports.terminal import show
    from faceaudit.workflows.review import Report

    if is_main():
        if json_file and json_file != STANDARD_OUTPUT:
            result.save(json_file)
        if report_file:
            Report([result]).save(report_file)
        if json_file == STANDARD_OUTPUT:
            sys.stdout.write(result.to_json())
        else:
            show(stdout(), [result])
    return result.exit_code
