"""The report formats. Each is a module here with `render(results) -> str`."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from faceaudit.errors import InputError

if TYPE_CHECKING:
    from faceaudit.results.result import Result

FORMATS = {
    "terminal": (".txt",),
    "markdown": (".md", ".markdown"),
    "html": (".html", ".htm"),
    "junit": (".xml",),
}
# How a saved report begins, in any format.
START = (
    r"(.*<title>|## | )(PASS BY WAIVER|PASS|FAIL|INCONCLUSIVE|NOT GATED)[: ] +"
    r"([\w -]+ audit of |\d+ audits: )"
    r'|<\?xml.*<testsuites name="faceaudit"'
)


def format_of(path: Path) -> str:
    for name, suffixes in FORMATS.items():
        if path.suffix.lower() in suffixes:
            return name
    raise InputError(
        f"The name {path} does not say which report to write. End it in .html, .md, .xml (JUnit) or .txt."
    )


def render(results: Sequence[Result], format: str) -> str:
    if format not in FORMATS:
        raise InputError(f"--format is one of {', '.join(FORMATS)}, not `{format}`.")
    return str(import_module(f"faceaudit.reports.{format}").render(results))
