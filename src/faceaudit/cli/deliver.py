"""How every audit's result leaves the command line."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.cli.console import stdout
from faceaudit.data.output import check_output

if TYPE_CHECKING:
    from faceaudit.results.result import Result

STANDARD_OUTPUT = Path("-")


def check_destinations(
    json_file: Path | None, report_file: Path | None, *others: Path | None, inputs: Sequence[Path | None] = ()
) -> None:
    for path in (json_file, report_file, *others):
        if path and path != STANDARD_OUTPUT:
            check_output(path, filter(None, inputs))


def deliver(result: "Result", json_file: Path | None, report_file: Path | None) -> int:
    if json_file == STANDARD_OUTPUT:
        sys.stdout.write(result.to_json())
        return result.exit_code
    if json_file:
        result.save(json_file)
    for finding in result.findings:
        stdout().print(f"{finding.subject} {finding.view} {finding.attack} {finding.accuracy}")
    return result.exit_code
